#include "launch/agreement.hpp"

#include <cmath>
#include <cstring>

namespace anysm::launch {
namespace {

template <class Stored>
Stored stored_at(std::string_view bytes, size_t index) {
  Stored value{};
  std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
  return value;
}

double from_16_bits(uint16_t bits, int fraction_bits) {
  const int highest = (1 << (15 - fraction_bits)) - 1;
  const int exponent = (bits & 0x7fff) >> fraction_bits;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const double special = fraction == 0 ? INFINITY : NAN;
  const double magnitude =
      exponent == highest
          ? special
          : std::ldexp(fraction + (exponent == 0 ? 0 : 1 << fraction_bits),
                       (exponent == 0 ? 1 : exponent) - highest / 2 - fraction_bits);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

template <class Read>
bool reals_agree(std::string_view expected, std::string_view actual, size_t size, double tolerance,
                 Read read) {
  const size_t count = expected.size() / size;
  double mean = 0;
  for (size_t at = 0; at < count; ++at) {
    const double value = read(expected, at);
    if (std::isfinite(value)) mean += std::abs(value) / static_cast<double>(count);
  }
  for (size_t at = 0; at < count; ++at) {
    const double wanted = read(expected, at);
    const double got = read(actual, at);
    const bool agrees = std::isfinite(wanted)
                            ? std::abs(got - wanted) <= tolerance * (std::abs(wanted) + mean)
                            : got == wanted || (std::isnan(got) && std::isnan(wanted));
    if (!agrees) return false;
  }
  return true;
}

}  // namespace

bool outputs_agree(std::string_view expected, std::string_view actual, Element element,
                   double tolerance) {
  if (expected == actual) return true;
  if (expected.size() != actual.size()) return false;
  const auto compare = [&](size_t size, double usual, auto read) {
    return reals_agree(expected, actual, size, tolerance > 0 ? tolerance : usual, read);
  };
  const auto narrow = [](int fraction_bits) {
    return [fraction_bits](std::string_view bytes, size_t at) {
      return from_16_bits(stored_at<uint16_t>(bytes, at), fraction_bits);
    };
  };
  const int bits = element.code == kComplex ? element.bits / 2
                   : element.code == kFloat ? element.bits
                                            : 0;
  if (bits == 64) return compare(8, 1e-10, stored_at<double>);
  if (bits == 32) return compare(4, 1e-4, stored_at<float>);
  if (bits == 16) return compare(2, 5e-3, narrow(10));
  return element.code == kBfloat && compare(2, 2e-2, narrow(7));
}

}  // namespace anysm::launch
