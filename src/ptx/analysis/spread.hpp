#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ptx/analysis/flow.hpp"

// How a value differs among the lanes of a warp.
namespace anysm::ptx {

/// The value is `base + stride * lane + rest`, in its low 32 bits.
struct Spread {
  static Spread number(uint32_t value) { return {.low = value, .known_bits = 32}; }
  static Spread uniform() { return {}; }
  static Spread varying() { return {.is_rest_uniform = false}; }

  bool is_uniform() const { return is_rest_uniform && stride == 0; }
  std::optional<uint32_t> as_number() const;
  /// What is true of both.
  Spread merged(const Spread& other) const;
  bool operator==(const Spread&) const = default;

  /// Stands for a parameter or a variable's address; 0 for none.
  uint32_t base = 0;
  bool is_pointer = false;  // the base is known to be one
  uint32_t stride = 0;
  bool is_rest_uniform = true;
  uint32_t low = 0;  // the known low bits of the rest
  int known_bits = 0;
};

/// The result of integer arithmetic or of a copy, from the spreads of all operands. Nothing if no
/// more is known than that it is uniform when they are.
std::optional<Spread> computed_spread(const Step& step, std::span<const Spread> operands);

/// Whether two addresses are different fields of the elements of one array.
bool are_different_fields(const Spread& a, const Spread& b);

/// Whether no lane's address of one can be another lane's address of the other.
bool stay_in_own_lanes(const Spread& a, const Spread& b);

}  // namespace anysm::ptx
