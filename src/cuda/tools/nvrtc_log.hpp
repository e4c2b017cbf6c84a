#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace anysm::cuda {

/// One error in NVRTC's log. Both views are into the log.
struct NvrtcError {
  std::string_view line;  // its place and its message
  std::string_view text;  // with the lines that quote the source and list instantiations

  /// The x of `identifier "x" is undefined`, or of `the global scope has no "x"`.
  std::optional<std::string_view> undefined_name() const;
  /// The x of `namespace "std" has no member "x"`.
  std::optional<std::string_view> missing_from_std() const;
};

/// In order, without warnings and remarks.
std::vector<NvrtcError> errors_in(std::string_view log);
/// Whether the message of one of its errors has these words.
bool has_error(std::string_view log, std::string_view words);

}  // namespace anysm::cuda
