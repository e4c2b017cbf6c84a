#pragma once

#include <cstdint>
#include <random>
#include <string>

namespace anysm::test {

enum class Values { exact, ordinary, wide, edges };

/// A type's numbers, as bits and as values. An integer has no exponent.
struct NumberFormat {
  /// Each takes `stored_bits`, which may include padding.
  NumberFormat(std::string name, int stored_bits);

  uint64_t random(Values kind, std::mt19937_64& next) const;
  long double value_of(uint64_t code) const;
  /// Rounds to nearest. Only for integers and IEEE's own types.
  uint64_t code_of(long double value) const;
  long double read(const char* data, size_t index) const;
  void write(char* data, size_t index, uint64_t code) const;
  /// In the bound of an error, a subnormal counts as the smallest normal.
  long double size_of(long double value) const;

  std::string type;
  int bits;
  int exponent_bits = 0;
  int fraction_bits;
  int bias;
};

}  // namespace anysm::test
