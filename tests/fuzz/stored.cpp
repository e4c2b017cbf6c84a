// The stored formats. Mutation cannot keep a checksum right or a zstd frame whole, so each input
// is also tried as what lies behind those.
#include "base/compress.hpp"
#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "cache/bundle.hpp"
#include "cache/sealed.hpp"
#include "fuzz/target.hpp"
#include "jit/entry/built_format.hpp"
#include "jit/entry/built_with.hpp"
#include "spec/package.hpp"

namespace anysm::fuzz {
namespace {

constexpr cache::Format kEntry{"anysm-e\n", 1};
constexpr cache::Format kBundle{"anysm-b\n", 1};
constexpr std::string_view kPackageStart = "anysm-p\n\x01";

std::string with_length(std::string_view bytes) {
  base::BinaryWriter out;
  out.bytes(bytes);
  return out.take();
}

template <class Read, class Write>
void check_payload(std::string_view payload, Read read, Write write) {
  base::BinaryReader in(payload);
  in.number();
  jit::BuiltWith::read(in);
  base::BinaryWriter first;
  write(first, read(in));
  const std::string written = first.take();
  base::BinaryReader again(written);
  base::BinaryWriter second;
  require(succeeds([&] { write(second, read(again)); }) && second.take() == written,
          "a payload that was read is written and read alike");
}

void run_entries(std::string_view input) {
  succeeds([&] { check_payload(input, jit::read_built_module, jit::write_built_module); });
  succeeds([&] { check_payload(input, jit::read_binary, jit::write_binary); });
  succeeds([&] { cache::decode_entry(std::string(input)); });
  const cache::Entry entry = cache::decode_entry(cache::seal(kEntry, input));
  require(cache::decode_entry(cache::encode_entry(entry), entry.key.digest()) == entry,
          "an entry that was read is written and read alike");
  cache::differences(entry.key, cache::Key().add("option", "-DN=1"));
}

Seeds entry_seeds() {
  Seeds seeds;
  for (const std::string& file : samples({"tests/formats"}, ".anysm-entry")) {
    seeds.insert(seeds.end(), {file, std::string(cache::unseal(kEntry, file)),
                               cache::decode_entry(file).payload});
  }
  return seeds;
}

// The filter takes nothing, so that nothing is written.
void read_bundle(std::string_view bundle) {
  static const base::TempFolder kFolder;
  static const auto kCache = cache::Folder::writable({kFolder.path()});
  cache::import_bundle(bundle, "k.bundle", *kCache, 0, [](const cache::Entry&) { return false; });
}

std::string bundle_of(std::string_view block) {
  return cache::seal(kBundle, with_length(base::compress(block, 1)));
}

// The input is bytes (head), and then the body, unpacked.
void read_loose_package(std::string_view input) {
  base::BinaryReader in(input);
  const std::string_view head = in.bytes();
  base::BinaryWriter out;
  out.bytes(head);
  out.digest(base::hash(head));
  out.bytes(base::compress(in.rest(), 1));
  spec::Package(base::format("{}{}", kPackageStart, out.take()), "k.anysm").spec();
}

// The first byte says what the rest is. An 'a' is also how a whole file starts.
void run_bundles(std::string_view input) {
  if (input.empty()) return;
  const std::string_view rest = input.substr(1);
  switch (input[0]) {
    case 'b':
      return read_bundle(cache::seal(kBundle, rest));
    case 'e':
      return read_bundle(bundle_of(with_length(cache::seal(kEntry, rest))));
    case 'l':
      return read_bundle(bundle_of(rest));
    case 'p':
      return read_loose_package(rest);
    default:
      if (!spec::is_package(input)) return read_bundle(input);
      const spec::Package package(input, "k.anysm");
      package.tuning();
      package.spec();
  }
}

Seeds bundle_seeds() {
  Seeds seeds;
  for (const std::string& file : samples({"tests/formats"}, ".bundle")) {
    seeds.insert(seeds.end(), {file, base::format("b{}", cache::unseal(kBundle, file))});
  }
  for (const std::string& file : samples({"tests/formats"}, ".anysm-entry")) {
    seeds.insert(seeds.end(),
                 {'l' + with_length(file), base::format("e{}", cache::unseal(kEntry, file))});
  }
  for (const std::string& file : samples({"tests/formats"}, ".anysm")) {
    base::BinaryReader in(std::string_view(file).substr(kPackageStart.size()));
    const std::string head = with_length(in.bytes());
    in.digest();
    seeds.insert(seeds.end(),
                 {file, 'p' + head + base::decompress(in.bytes(), base::kMaxFileSize)});
  }
  return seeds;
}

}  // namespace

const Target kEntries{"entries", run_entries, entry_seeds};
const Target kBundles{"bundles", run_bundles, bundle_seeds};

}  // namespace anysm::fuzz
