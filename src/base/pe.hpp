#pragma once

#include <cstdint>
#include <string_view>

namespace anysm::base {

/// A view of a Windows program or DLL, whose bytes must outlive it. Every read is checked: all
/// members throw Error (bad_input) with a cause that completes "the file ...".
class Pe {
 public:
  explicit Pe(std::string_view bytes);

  bool is_x64() const;
  /// The content of the section of this name; empty if there is none.
  std::string_view section(std::string_view name) const;

 private:
  std::string_view bytes_;
  uint64_t header_ = 0;
};

}  // namespace anysm::base
