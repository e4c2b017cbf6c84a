#include "cli/inputs/archive.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/strings.hpp"

namespace anysm::cli {
namespace {

constexpr std::string_view kArStart = "!<arch>\n";

std::string_view part_of(std::string_view archive, uint64_t offset, uint64_t size,
                         const std::string& name) {
  if (offset > archive.size() || size > archive.size() - offset) throw damaged_archive(name);
  return archive.substr(offset, size);
}

uint64_t number_in(std::string_view field, int radix, const std::string& name) {
  field = base::trim(field);
  uint64_t number = 0;
  if (std::from_chars(field.data(), field.data() + field.size(), number, radix).ec != std::errc())
    throw damaged_archive(name);
  return number;
}

uint64_t big_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

std::string text_before(std::string_view text, char end) {
  return std::string(text.substr(0, text.find(end)));
}

// Nothing else shows that an archive was cut between two members.
void check_symbol_index(std::string_view index, std::string_view archive, const std::string& name) {
  const uint64_t count = big_endian(part_of(index, 0, 4, name));
  if (count > 0) part_of(archive, big_endian(part_of(index, 4 * count, 4, name)), 1, name);
}

}  // namespace

base::Error damaged_archive(const std::string& name) {
  return {ANYSM_ERROR_BAD_INPUT, base::format("'{}' is cut off or damaged", name),
          "copy or build it again"};
}

Container container_of(std::string_view start) {
  constexpr size_t kTarMagicAt = 257;
  if (start.starts_with("PK\x03\x04")) return Container::zip;
  if (start.starts_with(kArStart)) return Container::ar;
  if (start.starts_with("!<thin>\n")) return Container::thin_ar;
  if (start.starts_with("\x28\xb5\x2f\xfd")) return Container::zstd;
  const bool is_tar = start.size() >= kTellingBytes &&
                      start.substr(kTarMagicAt).starts_with("ustar") &&
                      start.substr(0, kTarMagicAt).find('\0') != std::string_view::npos;
  return is_tar ? Container::tar : Container::none;
}

// A header has the name at 0 and the size at 48. A long name is a place in the member "//".
std::vector<ArchiveMember> members_of_ar(std::string_view archive, const std::string& name) {
  constexpr size_t kHeaderSize = 60;
  std::vector<ArchiveMember> members;
  std::string_view long_names;
  for (uint64_t at = kArStart.size(); at < archive.size(); at += at % 2) {
    const std::string_view header = part_of(archive, at, kHeaderSize, name);
    if (!header.ends_with("`\n")) throw damaged_archive(name);
    std::string_view bytes =
        part_of(archive, at + kHeaderSize, number_in(header.substr(48, 10), 10, name), name);
    at += kHeaderSize + bytes.size();
    const std::string_view own = base::trim(header.substr(0, 16));
    if (own == "/") {
      if (at == kArStart.size() + kHeaderSize + bytes.size())
        check_symbol_index(bytes, archive, name);
    } else if (own == "//") {
      long_names = bytes;
    } else if (own.starts_with("#1/")) {  // BSD puts a long name before the content
      const std::string_view text = part_of(bytes, 0, number_in(own.substr(3), 10, name), name);
      members.push_back({text_before(text, '\0'), bytes.substr(text.size())});
    } else if (!own.starts_with('/')) {
      members.push_back({text_before(own, '/'), bytes});
    } else if (own != "/SYM64/") {
      const uint64_t place =
          std::min<uint64_t>(number_in(own.substr(1), 10, name), long_names.size());
      members.push_back({text_before(long_names.substr(place, kTellingBytes), '/'), bytes});
    }
  }
  return members;
}

// A header has the name at 0, the size at 124, the kind at 156 and a folder at 345. A long name is
// a member of its own before it. A block of zeros ends the archive.
std::vector<ArchiveMember> members_of_tar(std::string_view archive, const std::string& name) {
  constexpr size_t kBlockSize = 512;
  std::vector<ArchiveMember> members;
  std::string long_name;
  for (uint64_t at = 0;;) {
    const std::string_view header = part_of(archive, at, kBlockSize, name);
    if (header.find_first_not_of('\0') == std::string_view::npos) return members;
    const uint64_t size = header[124] == '\x80' ? big_endian(header.substr(128, 8))
                                                : number_in(header.substr(124, 12), 8, name);
    const std::string_view bytes = part_of(archive, at + kBlockSize, size, name);
    at += kBlockSize + (size + kBlockSize - 1) / kBlockSize * kBlockSize;
    std::string own = std::exchange(long_name, {});
    if (header[156] == 'L') {
      long_name = text_before(bytes, '\0');
    } else if (const size_t path =
                   header[156] == 'x' ? bytes.find(" path=") : std::string_view::npos;
               path != std::string_view::npos) {
      long_name = text_before(bytes.substr(path + 6), '\n');
    } else if (header[156] == '0' || header[156] == '\0') {
      const std::string folder =
          header[262] == '\0' ? text_before(header.substr(345, 155), '\0') : "";
      if (own.empty())
        own = folder + (folder.empty() ? "" : "/") + text_before(header.substr(0, 100), '\0');
      members.push_back({std::move(own), bytes});
    }
  }
}

}  // namespace anysm::cli
