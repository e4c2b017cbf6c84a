#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "ptx/ir/function.hpp"

namespace anysm::ptx {

/// A register, parameter, variable or label of one function.
struct LocalName {
  std::string_view space;  // empty for a label
  std::string_view type;
  uint32_t scope = 0;
  size_t statement = 0;  // where it is declared
  uint64_t range = 0;
};

/// Finds what a name means at a place in a function: the innermost scope wins.
class Scopes {
 public:
  explicit Scopes(const Code& code);
  /// Null for a name that the function does not declare.
  const LocalName* find(std::string_view name, size_t statement) const;

 private:
  using Names = std::map<std::pair<uint32_t, std::string_view>, LocalName>;
  const LocalName* find_in(uint32_t scope, std::string_view name) const;

  const Code& code_;
  Names names_;
  Names ranges_;  // `%r<9>` under "%r"
};

}  // namespace anysm::ptx
