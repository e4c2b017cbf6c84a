#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.hpp"
#include "base/os/mapped_file.hpp"

namespace anysm::cli {

inline constexpr uint64_t kMostUnpackedBytes = uint64_t{16} << 30;

/// Some members of a zip or ar archive, read with libarchive, which is opened at first use. They
/// are unpacked into a temporary file, and so take no memory of their own.
class UnpackedArchive {
 public:
  struct Member {
    std::string name;
    std::string_view bytes;
  };

  /// Takes the members whose first bytes pass `is_wanted`. Throws Error (bad_input, io, limit).
  UnpackedArchive(std::string_view archive, const std::string& name,
                  const std::function<bool(std::string_view start)>& is_wanted);

  const std::vector<Member>& members() const { return members_; }

 private:
  base::TempFolder folder_;
  std::unique_ptr<base::MappedFile> file_;
  std::vector<Member> members_;
};

}  // namespace anysm::cli
