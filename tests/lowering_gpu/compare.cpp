#include "lowering_gpu/compare.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <sstream>

namespace anysm::test {
namespace {

constexpr size_t kShownMismatches = 12;

double float_value(Inputs kind, uint64_t bits) {
  if (kind == Inputs::f32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (kind == Inputs::bf16) return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

bool is_close(double native, double lowered, const Agreement& agreement) {
  if (std::isnan(native) || std::isnan(lowered)) return std::isnan(native) && std::isnan(lowered);
  if (std::isinf(native) || std::isinf(lowered)) return native == lowered;
  return std::signbit(native) == std::signbit(lowered) &&
         std::abs(native - lowered) <=
             std::max(agreement.absolute_error, agreement.relative_error * std::abs(native));
}

bool records_agree(const Record& native, const Record& lowered, Inputs kind,
                   const Agreement& agreement) {
  if (native == lowered) return true;
  if (agreement.relative_error == 0 && agreement.absolute_error == 0) return false;
  for (size_t bit = 0; bit < 256; bit += kind == Inputs::f32 ? 32 : 16) {
    if (!is_close(float_value(kind, native[bit / 64] >> bit % 64),
                  float_value(kind, lowered[bit / 64] >> bit % 64), agreement)) {
      return false;
    }
  }
  return true;
}

std::string hex_words(const Record& record) {
  std::ostringstream text;
  for (const uint64_t word : record)
    text << ' ' << std::hex << std::setw(16) << std::setfill('0') << word;
  return text.str();
}

testing::AssertionResult arrays_agree(const std::vector<Record>& native,
                                      const std::vector<Record>& lowered, Inputs kind,
                                      const Agreement& agreement) {
  if (std::memcmp(native.data(), lowered.data(), native.size() * sizeof(Record)) == 0) {
    return testing::AssertionSuccess();
  }
  std::vector<size_t> differing;
  for (size_t t = 0; t < native.size(); ++t) {
    if (!records_agree(native[t], lowered[t], kind, agreement)) differing.push_back(t);
  }
  if (differing.empty()) return testing::AssertionSuccess();
  auto failure = testing::AssertionFailure();
  failure << differing.size() << " threads differ";
  const Workload& work = workload_of(kind);
  for (size_t i = 0; i < differing.size(); i += 1 + differing.size() / kShownMismatches) {
    const size_t t = differing[i];
    failure << "\nthread " << t << "\n  inputs " << hex_words(work.inputs[t]) << "\n  memory "
            << hex_words(work.memory[t]) << "\n  native " << hex_words(native[t]) << "\n  lowered"
            << hex_words(lowered[t]);
  }
  return failure;
}

std::vector<Record> sorted_records(std::vector<Record> records) {
  std::sort(records.begin(), records.end());
  return records;
}

}  // namespace

testing::AssertionResult agree(const KernelOutput& native, const KernelOutput& lowered, Inputs kind,
                               const Agreement& agreement) {
  auto results = agreement.in_any_order
                     ? arrays_agree(sorted_records(native.results), sorted_records(lowered.results),
                                    kind, agreement)
                     : arrays_agree(native.results, lowered.results, kind, agreement);
  if (!results) return results << "\nin the results";
  return arrays_agree(native.memory, lowered.memory, kind, {}) << "\nin memory";
}

}  // namespace anysm::test
