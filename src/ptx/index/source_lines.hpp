#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "ptx/index/lexer.hpp"

// `.file` and `.loc`, the two directives that no semicolon ends.
namespace anysm::ptx {

struct SourcePosition {
  uint64_t file = 0;
  uint64_t line = 0;
  uint64_t column = 0;
  bool operator==(const SourcePosition&) const = default;
};

struct Loc {
  SourcePosition position;
  std::optional<SourcePosition> inlined_at;
  std::string_view function_name;  // "$L__info_string0", or "label+4"
};

Loc read_loc(Lexer& lexer);
/// The file's number and its path.
std::pair<uint64_t, std::string_view> read_file_directive(Lexer& lexer);

}  // namespace anysm::ptx
