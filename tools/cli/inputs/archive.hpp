#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

// The containers that built code comes in. All functions throw Error (bad_input), naming `name`,
// for one that is cut off or damaged.
namespace anysm::cli {

enum class Container { none, zip, ar, thin_ar, tar, zstd };

/// The first bytes that tell containers and built files apart.
inline constexpr size_t kTellingBytes = 512;
Container container_of(std::string_view start);

struct ArchiveMember {
  std::string name;
  std::string_view bytes;  // in the archive
};

std::vector<ArchiveMember> members_of_ar(std::string_view archive, const std::string& name);
std::vector<ArchiveMember> members_of_tar(std::string_view archive, const std::string& name);

struct ZipMember {
  std::string name;
  uint64_t size = 0;  // unpacked, as the archive claims
  // Where minizip finds it.
  uint64_t place = 0;
  uint64_t number = 0;
};

std::vector<ZipMember> members_of_zip(std::string_view archive, const std::string& name);
/// Hands `take` the member a piece at a time, until that says false. The first piece has
/// kTellingBytes, unless the member is shorter. Thread-safe.
void unpack_from_zip(std::string_view archive, const std::string& name, const ZipMember& member,
                     const std::function<bool(std::string_view)>& take);

base::Error damaged_archive(const std::string& name);

}  // namespace anysm::cli
