#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/passes/rules/rewrite.hpp"

// Steps that the rules for formats narrower than .f32 share. A returned string is a new register.
namespace anysm::ptx::rules {

bool is_half_type(std::string_view type);
/// "f16" for "f16x2"; any other type as it is.
std::string_view element_type(std::string_view type);
/// The two elements of a packed operand, the low one first; any other operand as it is.
std::vector<std::string> unpack_halves(Rewrite& r, std::string_view type, std::string_view operand);

/// What .ftz does for .f16, applied to an .f32 in place. As in the hardware, a value becomes a zero
/// of its sign if, rounded to 11 bits with no limit on the exponent, it is below 2^-14.
void flush_for_f16(Rewrite& r, std::string_view single);
/// The exact .f32 of an .f16 or .bf16.
std::string widen_half(Rewrite& r, std::string_view type, std::string_view half, bool flush);
/// The exact .f16x2 of the two .e4m3 or .e5m2 in the low (0) or high (1) half of a word.
std::string widen_fp8_pair(Rewrite& r, std::string_view type, std::string_view word,
                           int pair_index);
/// Computes `opcode.<rounding>.types` of the sources as an .f32 that is odd whenever it is inexact.
/// Rounding that to a narrower format gives what rounding the exact result once would.
std::string round_to_odd(Rewrite& r, std::string_view opcode, std::string_view types,
                         std::string_view sources);

/// What .relu and .satfinite do, applied before rounding.
struct Clamp {
  bool relu = false;
  uint32_t largest = 0;  // the bits of the largest .f32 to keep; 0 for no limit
};
/// A clamped copy of an .f32. A NaN stays one.
std::string clamp_single(Rewrite& r, std::string_view single, Clamp clamp);
/// The bits of an .f32 plus the carry that rounds it when its low `dropped` bits are then cut off.
/// `rounding` is "rn", "rna", "rz", "rm" or "rp". The result means nothing for a NaN.
std::string add_rounding_carry(Rewrite& r, std::string_view single, std::string_view rounding,
                               int dropped);

}  // namespace anysm::ptx::rules
