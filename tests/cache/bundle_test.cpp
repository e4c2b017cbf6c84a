#include "cache/bundle.hpp"

#include <filesystem>

#include "base/compress.hpp"
#include "cache/disk.hpp"
#include "cache/sealed.hpp"
#include "cache/upkeep.hpp"
#include "support/cache_fixture.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace anysm::cache {
namespace {

using test::numbered_entry;

class Bundle : public test::CacheFixture {
 protected:
  Imported import(std::string_view bundle, const EntryFilter& filter = {}) {
    return import_bundle(bundle, "x.bundle", *Folder::writable(options), options.max_size, filter);
  }
  testing::AssertionResult refused(std::string_view bundle, anysm_status code) {
    auto result = test::fails_with([&] { import(bundle); }, code, {"x.bundle", "fix:"});
    if (stats(folder).entries > 0) return testing::AssertionFailure() << "it wrote entries";
    return result;
  }
  std::string bundle_of_new(int count, size_t size = 1000) {
    fill(count, size);
    std::string bundle = export_bundle(folder).bundle;
    clear(folder);
    return bundle;
  }
  static std::string bundle_holding(const std::vector<std::string>& entries, uint64_t version = 1) {
    base::BinaryWriter blocks;
    for (const std::string& entry : entries) {
      base::BinaryWriter block;
      block.bytes(entry);
      blocks.bytes(base::compress(block.take()));
    }
    return seal({"anysm-b\n", version}, blocks.take());
  }
};

TEST_F(Bundle, CarriesEntriesAndIsReproducible) {
  const std::string bundle = bundle_of_new(20);
  EXPECT_LT(bundle.size(), 20'000U);
  Cache cache = open_cache();
  for (int number = 19; number >= 15; --number) put(cache, number);
  test::overwrite(entry_path(15), "damaged");
  const Imported imported = import(bundle);
  EXPECT_EQ(imported.added, 16U);
  EXPECT_EQ(imported.present, 4U);
  for (int number = 0; number < 20; ++number) EXPECT_TRUE(has(cache, number));
  test::backdate(entry_path(3), std::chrono::hours(5));
  EXPECT_EQ(export_bundle(folder).bundle, bundle);
}

TEST_F(Bundle, SpansSeveralBlocks) {
  Cache cache = open_cache();
  Entry entry = numbered_entry(0);
  entry.payload.resize(9 << 20);
  for (int number = 0; number < 3; ++number) cache.put(test::numbered_key(number), entry);
  const std::string bundle = export_bundle(folder).bundle;
  clear(folder);
  EXPECT_EQ(import(bundle).added, 3U);
}

TEST_F(Bundle, LeavesOutWhatIsFilteredOrDamaged) {
  fill(3);
  test::overwrite(entry_path(0), "damaged");
  const auto not_one = [](const Entry& entry) { return entry.key != test::numbered_key(1); };
  const Exported some = export_bundle(folder, not_one);
  EXPECT_EQ(some.entries, 1U);
  EXPECT_EQ(some.unusable, 1U);
  EXPECT_EQ(import(bundle_of_new(3), not_one).added, 2U);
  EXPECT_FALSE(base::is_file(entry_path(1)));
}

TEST_F(Bundle, AnyDamageIsRefusedBeforeAnythingIsWritten) {
  const std::string bundle = bundle_of_new(3, 50);
  for (size_t at = 0; at < bundle.size(); ++at) {
    std::string flipped = bundle;
    flipped[at] ^= 4;
    ASSERT_TRUE(refused(flipped, ANYSM_ERROR_BAD_INPUT)) << at;
    ASSERT_TRUE(refused(bundle.substr(0, at), ANYSM_ERROR_BAD_INPUT)) << at;
  }
  const std::string sound = encode_entry(numbered_entry(0));
  EXPECT_TRUE(refused(sound, ANYSM_ERROR_BAD_INPUT));
  EXPECT_TRUE(refused(bundle_holding({sound, sound.substr(1)}), ANYSM_ERROR_BAD_INPUT));
  EXPECT_TRUE(refused(bundle_holding({sound}, 2), ANYSM_ERROR_UNSUPPORTED));
}

TEST_F(Bundle, LabelsNeverBecomePaths) {
  Entry entry = numbered_entry(0);
  entry.name = entry.target = "../../outside";
  EXPECT_EQ(import(bundle_holding({encode_entry(entry)})).added, 1U);
  EXPECT_THAT(base::list_folder(scratch.path()), testing::ElementsAre("cache"));
  EXPECT_EQ(stored_files(folder).at(0).path, entry_path(0));
}

TEST_F(Bundle, MustFitTheCapAndThenOlderEntriesMakeWay) {
  const std::string bundle = bundle_of_new(10);
  options.max_size = 9 * 4096;
  EXPECT_TRUE(refused(bundle, ANYSM_ERROR_LIMIT));
  options.max_size = 10 * 4096;
  Cache cache = open_cache();
  for (const int number : {0, 50, 51}) put(cache, number);
  for (const OwnFile& file : stored_files(folder)) test::backdate(file.path, std::chrono::hours(1));
  import(bundle);
  for (int number = 0; number < 10; ++number) EXPECT_TRUE(has(cache, number));
  EXPECT_EQ(stats(folder).space, options.max_size);
}

TEST_F(Bundle, ABlockThatClaimsGigabytesIsNotUnpacked) {
  // A zstd frame header that announces 2 GiB, and enough bytes for the claim to be possible.
  const std::string frame =
      std::string("\x28\xb5\x2f\xfd\xa0\x00\x00\x00\x80", 9) + std::string(1 << 17, '\0');
  base::BinaryWriter blocks;
  blocks.bytes(frame);
  EXPECT_TRUE(refused(seal({"anysm-b\n", 1}, blocks.take()), ANYSM_ERROR_LIMIT));
}

using StoredSamples = Bundle;

TEST_F(StoredSamples, AFolderOfVersionOneIsRead) {
  std::filesystem::copy(test::source_path("tests/formats/cache_v1"), folder,
                        std::filesystem::copy_options::recursive);
  Cache cache = open_cache();
  EXPECT_TRUE(has(cache, 1, 64));
  EXPECT_EQ(encode_entry(numbered_entry(1, 64)), base::read_file(entry_path(1)));
  EXPECT_THAT(cache.explain_miss({"blur.cu", "sm_86"}, test::numbered_key(2)),
              testing::ElementsAre("n: 1 -> 2"));
}

TEST_F(StoredSamples, ABundleOfVersionOneIsImported) {
  import(base::read_file(test::source_path("tests/formats/cache_v1.bundle")));
  Cache cache = open_cache();
  EXPECT_TRUE(has(cache, 1, 64));
}

}  // namespace
}  // namespace anysm::cache
