#include <algorithm>
#include <cmath>
#include <iostream>

#include "array.hpp"

namespace {

using trace::Array;

constexpr int kNoGpu = 77;

bool expect(const char* what, double found, double expected) {
  std::cout << what << ": " << found;
  if (found != expected) std::cout << ", but should be " << expected;
  std::cout << '\n';
  return found == expected;
}

float sum_of_squares(const std::vector<float>& values) {
  const Array x(values);
  return (x * x).sum();
}

// One definition for both: with floats it computes, and with arrays it records.
template <class Value>
Value dome(const Value& index) {
  using std::max, std::sqrt;
  const Value x = index / 40000.0F - 1.25F;
  return sqrt(max(1.0F - x * x, 0.0F)) + 0.5F;
}

int wrong_in_dome(uint32_t size) {
  const std::vector<float> found = dome(Array::range(size)).read();
  int wrong = 0;
  for (uint32_t i = 0; i < size; ++i) {
    wrong += !(std::abs(found[i] - dome(static_cast<float>(i))) < 1e-4F);
  }
  return wrong;
}

}  // namespace

int main() try {
  if (!trace::open_gpu()) {
    std::cout << "skipped: no GPU\n";
    return kNoGpu;
  }
  bool ok = expect("sum of squares of 1, 2, 3", sum_of_squares({1, 2, 3}), 14);
  ok &= expect("sum of squares of 1, 2, 3, 4", sum_of_squares({1, 2, 3, 4}), 30);
  ok &= expect("elements of 100001 that differ from the CPU's", wrong_in_dome(100001), 0);

  const Array halves = Array::range(1000) / 2;
  ok &= expect("last of the halves", halves.read().back(), 499.5);
  ok &= expect("their sum, each plus 1", (halves + Array(std::vector<float>{1})).sum(), 250750);

  const anysm::Counters counters = trace::jit().counters();
  std::cout << "compiled " << counters.compiles << ", from the cache " << counters.hits << '\n';
  return ok ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
