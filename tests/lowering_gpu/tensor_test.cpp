// Runs every product as written and as lowered, and compares each with the exact result. That is
// computed here, from the layouts that the ISA describes.
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "base/strings.hpp"
#include "lowering/forms/tensor_forms.hpp"
#include "lowering_gpu/runner.hpp"
#include "ptx/fit.hpp"

namespace anysm::test {
namespace {

constexpr size_t kTensorSlices = 8;
constexpr size_t kWarps = 48;
constexpr size_t kBlockBytes = kFormBlock * sizeof(Record);

enum class Values { exact, ordinary, wide, edges };

// A type's numbers, as bits and as values. An integer has no exponent.
struct NumberFormat {
  explicit NumberFormat(const std::string& name) : type(name), bytes(bytes_of_type(name)) {
    const std::map<std::string, int> exponents{{"f16", 5},  {"bf16", 8}, {"tf32", 8}, {"f32", 8},
                                               {"f64", 11}, {"e4m3", 4}, {"e5m2", 5}};
    if (exponents.contains(type)) exponent_bits = exponents.at(type);
    fraction_bits = 8 * bytes - 1 - exponent_bits;
    bias = (1 << exponent_bits) / 2 - 1;
  }

  uint64_t random(Values kind, std::mt19937_64& next) const {
    if (exponent_bits == 0) {
      const bool is_near_limit = kind == Values::edges && bytes == 4;
      return is_near_limit ? 0x80000000 + next() % 100000 - 50000 : next();
    }
    const uint64_t top = (1ULL << exponent_bits) - 1;
    uint64_t fraction = next() & ((1ULL << fraction_bits) - 1);
    uint64_t exponent = bias - 2 + next() % 4;
    if (kind == Values::exact) {  // 1, 2 or 3, so that every sum is exact
      exponent = bias + next() % 2;
      fraction = (next() % 2 & (exponent - bias)) << (fraction_bits - 1);
    }
    if (kind == Values::wide)
      exponent = next() % std::min<uint64_t>(bias + 3, 60) + std::max(bias - 40, 0);
    if (kind == Values::edges && next() % 8 == 0) {
      exponent = next() % 8 == 0 ? top - next() % 2 : next() % 2;
      fraction = std::array<uint64_t, 3>{0, fraction, (1ULL << fraction_bits) - 1}[next() % 3];
    }
    return (next() % 2 << exponent_bits | exponent) << fraction_bits | fraction;
  }

  long double read(const char* data, size_t index) const {
    uint64_t bits = 0;
    std::memcpy(&bits, data + index * bytes, bytes);
    if (exponent_bits == 0) {
      const bool is_negative = type[0] == 's' && bits >> fraction_bits != 0;
      return static_cast<long double>(bits) - (is_negative ? std::ldexp(1.0L, 8 * bytes) : 0);
    }
    if (type == "tf32") bits &= 0xffffe000;
    const uint64_t fraction = bits & ((1ULL << fraction_bits) - 1);
    const auto exponent = static_cast<int>(bits >> fraction_bits & ((1U << exponent_bits) - 1));
    long double size =
        std::ldexp(static_cast<long double>(fraction + (exponent == 0 ? 0 : 1ULL << fraction_bits)),
                   std::max(exponent, 1) - bias - fraction_bits);
    if (exponent == 2 * bias + 1 && (type != "e4m3" || fraction == 7))
      size = fraction == 0 ? INFINITY : NAN;
    return bits >> (8 * bytes - 1) != 0 ? -size : size;
  }

  // In the bound, a subnormal counts as the smallest normal.
  long double size_of(long double value) const {
    return value == 0 ? 0 : std::max(std::abs(value), std::ldexp(1.0L, 1 - bias));
  }

  std::string type;
  int bytes;
  int exponent_bits = 0;
  int fraction_bits;
  int bias;
};

// Where an element is: in which of Volta's four products, and at which row and column.
using Cell = std::array<int, 3>;

Cell quad_pair_cell(int lane, int element, bool lane_has_row) {
  const int upper = lane / 16 * 4;
  return {lane / 4 % 4, (lane_has_row ? lane % 4 : element) + upper,
          lane_has_row ? element : lane % 4};
}

Cell sparse_cell(const TensorForm& form, int lane, int element, const uint32_t* metadata) {
  const int bytes = bytes_of_type(form.a_type);
  const int in_word = 4 / bytes;
  const int half = element / in_word % 2;
  const int step = element / in_word / 2;
  const int quad = lane / 4 * 4;
  const int group = bytes == 1 ? 8 * step + lane % 4 * 2 + element % 4 / 2 : 4 * step + lane % 4;
  const int suppliers = form.k * bytes / (bytes == 1 ? 16 : 32);
  const uint32_t word =
      metadata[quad + form.selector * suppliers + (bytes == 1 ? 2 * step + half : step)];
  const uint32_t indices = word >> (bytes == 1 ? group % 8 * 4 : 16 * half + group % 4 * 4);
  const int column = bytes == 4 ? 2 * group + static_cast<int>(indices >> 1 & 1)
                                : 4 * group + static_cast<int>(indices >> element % 2 * 2 & 3);
  return {0, lane / 4 + 8 * half, column};
}

// B is given transposed, so that k is the column of both.
Cell factor_cell(const TensorForm& form, bool is_a, int index, const uint32_t* metadata) {
  const int count = is_a ? form.a_elements() : form.b_elements();
  const bool is_along_k = is_a ? form.a_order == "row" : form.b_order == "col";
  const int rows = is_a ? form.m : form.n;
  if (form.opcode == "wmma")
    return is_along_k ? Cell{0, index / form.k, index % form.k}
                      : Cell{0, index % rows, index / rows};
  const int lane = index / count;
  const int element = index % count;
  if (form.has_quad_pairs()) return quad_pair_cell(lane, element, is_along_k);
  if (is_a && form.is_sparse()) return sparse_cell(form, lane, element, metadata);
  const int in_word = std::max(4 / bytes_of_type(form.a_type), 1);
  const int word = element / in_word;
  return {0, lane / 4 + 8 * (word % (rows / 8)),
          (word / (rows / 8) * 4 + lane % 4) * in_word + element % in_word};
}

Cell sum_cell(const TensorForm& form, const std::string& type, int index) {
  const int lane = index / form.c_elements();
  const int element = index % form.c_elements();
  if (form.opcode == "wmma") return {0, index / form.n, index % form.n};
  if (!form.has_quad_pairs()) return {0, lane / 4 + element / 2 * 8, lane % 4 * 2 + element % 2};
  if (type == "f16") return quad_pair_cell(lane, element, true);
  return {lane / 4 % 4, (lane & 1) + (element & 2) + lane / 16 * 4, (element & 5) + (lane & 2)};
}

struct ExactSum {
  long double value = 0;
  long double size = 0;  // of the finite terms
};

// Inputs for one form, and their exact results in the order of its D.
class TensorProblem {
 public:
  TensorProblem(const TensorForm& form, Values kind)
      : work{std::vector<Record>(kWarps * kFormBlock), std::vector<Record>(kWarps * kFormBlock),
             32},
        form_(form),
        kind_(kind),
        a_(form.a_type),
        b_(form.b_type),
        c_(form.c_type),
        d_(form.d_type) {
    for (size_t warp = 0; warp < kWarps; ++warp) {
      char* const data = reinterpret_cast<char*>(work.inputs.data()) + warp * kBlockBytes;
      std::array<uint32_t, 32> metadata{};
      for (uint32_t& word : metadata) word = random_metadata();
      std::memcpy(&work.memory[warp * kFormBlock], metadata.data(), sizeof metadata);
      fill(a_, data, form.a_elements());
      for (size_t at = 0; at < 2 * kMatrixBytes; at += kMatrixBytes) {
        fill(b_, data + kOffsetOfB + at, form.b_elements());
        fill(c_, data + kOffsetOfC + at, form.c_elements());
        multiply(data, data + kOffsetOfB + at, data + kOffsetOfC + at, metadata.data());
      }
    }
  }

  testing::AssertionResult accepts(const KernelOutput& output) const {
    const size_t count = size_t{32} * form_.c_elements();
    for (size_t at = 0; at < sums_.size(); ++at) {
      const char* const data = reinterpret_cast<const char*>(output.results.data()) +
                               at / count / 2 * kBlockBytes + at / count % 2 * kMatrixBytes;
      const long double result = d_.read(data, at % count);
      if (is_right(result, sums_[at])) continue;
      return testing::AssertionFailure()
             << "result " << at << " of values " << static_cast<int>(kind_) << " is " << result
             << ", not " << sums_[at].value << "; its terms add up to " << sums_[at].size;
    }
    return testing::AssertionSuccess();
  }

  Workload work;

 private:
  uint32_t random_metadata() {
    constexpr std::array<uint32_t, 6> kPairs{0x4, 0xe, 0x8, 0x9, 0xc, 0xd};
    uint32_t word = 0;
    for (int at = 0; at < 32; at += 4)
      word |= kPairs[random_() % (form_.a_type == "tf32" ? 2 : 6)] << at;
    return word;
  }

  void fill(const NumberFormat& format, char* data, int elements) {
    for (size_t at = 0; at < size_t{32} * elements; ++at) {
      const uint64_t bits = format.random(kind_, random_);
      std::memcpy(data + at * format.bytes, &bits, format.bytes);
    }
  }

  void multiply(const char* a, const char* b, const char* c, const uint32_t* metadata) {
    std::map<Cell, long double> right;
    std::map<Cell, ExactSum> sums;
    for (int at = 0; at < 32 * form_.b_elements(); ++at)
      right[factor_cell(form_, false, at, metadata)] = b_.read(b, at);
    const auto add = [&](const Cell& cell, long double value, long double size) {
      sums[cell].value += value;
      if (std::isfinite(value)) sums[cell].size += size;
    };
    for (int at = 0; at < 32 * form_.c_elements(); ++at)
      add(sum_cell(form_, form_.c_type, at), c_.read(c, at), c_.size_of(c_.read(c, at)));
    for (int at = 0; at < 32 * form_.a_elements(); ++at) {
      const auto [product, row, k] = factor_cell(form_, true, at, metadata);
      const long double left = a_.read(a, at);
      for (int column = 0; column < form_.n; ++column) {
        const long double other = right.at({product, column, k});
        add({product, row, column}, left * other, a_.size_of(left) * b_.size_of(other));
      }
    }
    for (int at = 0; at < 32 * form_.c_elements(); ++at)
      sums_.push_back(sums.at(sum_cell(form_, form_.d_type, at)));
  }

  bool is_right(long double result, const ExactSum& sum) const {
    if (d_.exponent_bits == 0) {
      return result == (form_.options.empty()
                            ? static_cast<int32_t>(static_cast<int64_t>(sum.value))
                            : std::clamp<long double>(sum.value, INT32_MIN, INT32_MAX));
    }
    if (kind_ == Values::exact) return result == sum.value;
    if (sum.size > std::ldexp(1.0L, d_.bias)) return true;  // a partial sum may overflow
    if (!std::isfinite(sum.value))
      return std::isnan(sum.value) ? std::isnan(result) : result == sum.value;
    const long double roundings =
        d_.type == "f16" ? 3.0L * std::max(form_.k / 16, 1) : 4.0L * form_.k;
    return std::abs(result - sum.value) <= std::ldexp(roundings, -d_.fraction_bits - 1) *
                                               (sum.size + std::ldexp(1.0L, 1 - d_.bias));
  }

  const TensorForm& form_;
  Values kind_;
  NumberFormat a_;
  NumberFormat b_;
  NumberFormat c_;
  NumberFormat d_;
  std::mt19937_64 random_{1};
  std::vector<ExactSum> sums_;
};

// As written, and then each distinct lowering, by the name of its goal.
std::map<std::string, std::string> texts_of(const TensorForm& form) {
  std::map<std::string, std::string> names{{module_of({form}, "sm_90"), "sm_90"}};
  const bool has_volta_layout =
      form.opcode == "wmma" && (form.a_type == "f16" || form.c_type == "s32");
  for (const std::string target : {"sm_90", "sm_72"}) {
    const auto module = ptx::Module::parse(module_of({form}, target), "form.ptx");
    for (const int sm : {50, 61, 70, 75, 80}) {
      const ptx::Fitted lowered = ptx::fit(module, {{sm}, {8, 4}}, {.kernels = {0}});
      EXPECT_TRUE(!lowered.first_refusal()) << form.mnemonic();
      if (!lowered.rules.empty())
        names.emplace(lowered.text, base::format("{} lowered to sm_{}", target, sm));
    }
    if (!has_volta_layout) break;
  }
  TensorForm unrolled = form;
  unrolled.repeats = 8;
  const auto module = ptx::Module::parse(module_of({unrolled}, "sm_90"), "form.ptx");
  names.emplace(ptx::fit(module, {{61}, {8, 4}}, {.kernels = {0}}).text, "unrolled for sm_61");
  return names;
}

class ProductsAgainstExact : public testing::TestWithParam<size_t> {};

TEST_P(ProductsAgainstExact, HoldTheBound) {
  std::string why_not;
  const PtxRunner* const runner = PtxRunner::get(why_not);
  if (runner == nullptr) GTEST_SKIP() << why_not;
  for (size_t at = GetParam(); at < tensor_forms().size(); at += kTensorSlices) {
    const TensorForm& form = tensor_forms()[at];
    const auto texts = texts_of(form);
    EXPECT_GT(texts.size(), 2U) << form.mnemonic();
    for (const Values kind : {Values::exact, Values::ordinary, Values::wide, Values::edges}) {
      const TensorProblem problem(form, kind);
      for (const auto& [text, name] : texts) {
        EXPECT_TRUE(problem.accepts(runner->run(text, "form0", problem.work, kWarps * kFormBlock)))
            << form.mnemonic() << ", " << name;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Slices, ProductsAgainstExact, testing::Range(size_t{0}, kTensorSlices));

}  // namespace
}  // namespace anysm::test
