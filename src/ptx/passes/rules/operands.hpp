#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/passes/rules/rewrite.hpp"

// Steps on operands that rules of all families share.
namespace anysm::ptx::rules {

/// The two sides of `d|p`. The second is empty if there is no bar.
struct ResultPair {
  std::string_view first;
  std::string_view second;
};
ResultPair split_results(const Operand& operand);

/// The elements of `{a, b}`; none if the operand is not in braces.
std::vector<std::string> vector_elements(const Operand& operand);
/// With commas between them.
std::string operand_list(std::span<const Operand> operands);
/// For an instruction that acts for the whole warp at once, so that no lane's accesses may cross
/// it.
inline void hold_warp_together(Rewrite& r) { r.emit("bar.warp.sync -1;"); }

/// An address in a new register, which the rule may change.
struct Pointer {
  std::string name;
  int bits = 0;
};
/// Computes `[base+offset]` as an address in `space` (".shared", ".global", or "" for generic).
/// Shared addresses get 32 bits. Nothing if the base is neither a register nor a variable.
std::optional<Pointer> load_pointer(Rewrite& rewrite, const Operand& operand,
                                    std::string_view space);

}  // namespace anysm::ptx::rules
