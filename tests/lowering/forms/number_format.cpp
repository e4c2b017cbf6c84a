#include "lowering/forms/number_format.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>

namespace anysm::test {
namespace {

uint64_t low_bits(int count) { return count == 64 ? UINT64_MAX : (uint64_t{1} << count) - 1; }

}  // namespace

NumberFormat::NumberFormat(std::string name, int stored_bits)
    : type(std::move(name)), bits(stored_bits) {
  static const std::map<std::string, int> kExponents{
      {"f16", 5}, {"bf16", 8}, {"tf32", 8}, {"f32", 8}, {"f64", 11}};
  if (kExponents.contains(type)) exponent_bits = kExponents.at(type);
  fraction_bits = bits - 1 - exponent_bits;
  if (type.starts_with('e')) {
    exponent_bits = type[1] - '0';
    fraction_bits = type[3] - '0';
  }
  bias = (1 << exponent_bits) / 2 - 1;
}

uint64_t NumberFormat::random(Values kind, std::mt19937_64& next) const {
  if (exponent_bits == 0) {
    const bool is_near_limit = kind == Values::edges && bits == 32;
    return is_near_limit ? 0x80000000 + next() % 100000 - 50000 : next();
  }
  if (exponent_bits < 4 && kind != Values::exact) return next();
  const uint64_t top = low_bits(exponent_bits);
  uint64_t fraction = next() & low_bits(fraction_bits);
  uint64_t exponent = bias - 2 + next() % 4;
  if (kind == Values::exact) {  // 1, 2 or 3, so that every sum is exact
    exponent = bias + next() % 2;
    fraction = (next() % 2 & (exponent - bias)) << (fraction_bits - 1);
  }
  if (kind == Values::wide)
    exponent = next() % std::min<uint64_t>(bias + 3, 60) + std::max(bias - 40, 0);
  if (kind == Values::edges && next() % 8 == 0) {
    exponent = next() % 8 == 0 ? top - next() % 2 : next() % 2;
    fraction = std::array<uint64_t, 3>{0, fraction, low_bits(fraction_bits)}[next() % 3];
  }
  const uint64_t code = (next() % 2 << exponent_bits | exponent) << fraction_bits | fraction;
  return type == "e2m1" && bits == 8 ? code << 2 : code;
}

long double NumberFormat::value_of(uint64_t code) const {
  code &= low_bits(bits);
  if (exponent_bits == 0) {
    const bool is_negative = type[0] == 's' && code >> fraction_bits != 0;
    return static_cast<long double>(code) - (is_negative ? std::ldexp(1.0L, bits) : 0);
  }
  if (type == "tf32") code &= 0xffffe000;
  if (type == "e2m1" && bits == 8) code >>= 2;
  const uint64_t fraction = code & low_bits(fraction_bits);
  const auto exponent = static_cast<int>(code >> fraction_bits & low_bits(exponent_bits));
  long double size =
      std::ldexp(static_cast<long double>(fraction + (exponent == 0 ? 0 : 1ULL << fraction_bits)),
                 std::max(exponent, 1) - bias - fraction_bits);
  if (exponent == 2 * bias + 1 && (exponent_bits > 4 || (type == "e4m3" && fraction == 7)))
    size = fraction == 0 ? INFINITY : NAN;
  return (code >> (exponent_bits + fraction_bits) & 1) != 0 ? -size : size;
}

uint64_t NumberFormat::code_of(long double value) const {
  if (exponent_bits == 0) return static_cast<int64_t>(value) & low_bits(bits);
  if (std::isnan(value)) return low_bits(bits - 1);
  const uint64_t infinity = low_bits(exponent_bits) << fraction_bits;
  const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 1);
  uint64_t code = infinity;
  if (exponent <= bias) {
    code = std::llrint(std::ldexp(std::abs(value), fraction_bits - exponent)) +
           (static_cast<uint64_t>(exponent + bias - 1) << fraction_bits);
  }
  return code | uint64_t{std::signbit(value)} << (bits - 1);
}

long double NumberFormat::read(const char* data, size_t index) const {
  uint64_t code = 0;
  std::memcpy(&code, data + index * bits / 8, (bits + 7) / 8);
  return value_of(code >> index * bits % 8);
}

// Those that share a byte must be written in order.
void NumberFormat::write(char* data, size_t index, uint64_t code) const {
  data += index * bits / 8;
  const auto shift = static_cast<int>(index * bits % 8);
  code = (code & low_bits(bits)) << shift | (static_cast<uint8_t>(*data) & low_bits(shift));
  std::memcpy(data, &code, (bits + 7) / 8);
}

long double NumberFormat::size_of(long double value) const {
  return value == 0 ? 0 : std::max(std::abs(value), std::ldexp(1.0L, 1 - bias));
}

}  // namespace anysm::test
