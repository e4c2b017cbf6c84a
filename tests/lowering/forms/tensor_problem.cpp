#include "lowering/forms/tensor_problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "base/strings.hpp"

namespace anysm::test {
namespace {

constexpr size_t kBlockBytes = kFormBlock * sizeof(Record);

// Where an element is: in which of Volta's four products, and at which row and column.
using Cell = std::array<int, 3>;

Cell quad_pair_cell(int lane, int element, bool lane_has_row) {
  const int upper = lane / 16 * 4;
  return {lane / 4 % 4, (lane_has_row ? lane % 4 : element) + upper,
          lane_has_row ? element : lane % 4};
}

Cell sparse_cell(const TensorForm& form, int lane, int element, const uint32_t* metadata) {
  const int bytes = form.bits_of(form.a_type) / 8;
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
  const int in_word = std::max(32 / form.bits_of(form.a_type), 1);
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

// Two threads of a quad hold the scales of its two rows of A, and one that of its column of B.
long double scale_at(const TensorForm& form, int row, int column, int k, const uint32_t* metadata) {
  if (form.blocks == 0) return 1;
  long double product = 1;
  for (const uint32_t word : {metadata[row % 8 * 4 + form.selector % 2 * 2 + row / 8],
                              metadata[32 + 4 * column + form.selector]}) {
    const auto code =
        static_cast<uint8_t>(word >> 8 * (form.scale_byte() + k * form.blocks / form.k));
    product *= form.scale_type == "ue4m3" ? NumberFormat("e4m3", 8).value_of(code & 0x7f)
               : code == 0xff             ? NAN
                                          : std::ldexp(1.0L, code - 127);
  }
  return product;
}

}  // namespace

std::vector<ExactSum> exact_product(const TensorForm& form, const char* a, const char* b,
                                    const char* c, const uint32_t* metadata) {
  const auto format = [&](const std::string& type) {
    return NumberFormat(type, form.bits_of(type));
  };
  const NumberFormat a_format = format(form.a_type);
  const NumberFormat b_format = format(form.b_type);
  const NumberFormat c_format = format(form.c_type);
  std::map<Cell, long double> right;
  std::map<Cell, ExactSum> sums;
  for (int at = 0; at < 32 * form.b_elements(); ++at)
    right[factor_cell(form, false, at, metadata)] = b_format.read(b, at);
  const auto add = [&](const Cell& cell, long double value, long double size) {
    ExactSum& sum = sums[cell];
    sum.value += value;
    if (std::isfinite(value)) sum.size += size;
  };
  for (int at = 0; at < 32 * form.c_elements(); ++at) {
    const long double value = c_format.read(c, at);
    add(sum_cell(form, form.c_type, at), value, c_format.size_of(value));
  }
  for (int at = 0; at < 32 * form.a_elements(); ++at) {
    const auto [product, row, k] = factor_cell(form, true, at, metadata);
    const long double left = a_format.read(a, at);
    for (int column = 0; column < form.n; ++column) {
      const long double other = right.at({product, column, k});
      const long double scale = scale_at(form, row, column, k, metadata);
      add({product, row, column},
          form.options == ".xor" ? std::abs(left - other) : left * other * scale,
          a_format.size_of(left) * b_format.size_of(other) * scale);
    }
  }
  std::vector<ExactSum> in_order(size_t{32} * form.c_elements());
  for (int at = 0; at < 32 * form.c_elements(); ++at)
    in_order[at] = sums.at(sum_cell(form, form.d_type, at));
  return in_order;
}

TensorProblem::TensorProblem(const TensorForm& form, Values kind, size_t warps)
    : work{std::vector<Record>(warps * kFormBlock), std::vector<Record>(warps * kFormBlock), 32},
      form_(form),
      kind_(kind),
      d_(form.d_type, form.bits_of(form.d_type)) {
  for (size_t warp = 0; warp < warps; ++warp) {
    char* const data = reinterpret_cast<char*>(work.inputs.data()) + warp * kBlockBytes;
    std::array<uint32_t, 64> metadata{};
    for (uint32_t& word : metadata) word = random_metadata();
    std::memcpy(&work.memory[warp * kFormBlock], metadata.data(), sizeof metadata);
    fill(form.a_type, data, form.a_elements());
    for (size_t at = 0; at < 2 * kMatrixBytes; at += kMatrixBytes) {
      fill(form.b_type, data + kOffsetOfB + at, form.b_elements());
      fill(form.c_type, data + kOffsetOfC + at, form.c_elements());
      std::ranges::copy(exact_product(form, data, data + kOffsetOfB + at, data + kOffsetOfC + at,
                                      metadata.data()),
                        std::back_inserter(sums_));
    }
  }
}

std::string TensorProblem::fault_in(const KernelOutput& output) const {
  const size_t count = size_t{32} * form_.c_elements();
  for (size_t at = 0; at < sums_.size(); ++at) {
    const char* const data = reinterpret_cast<const char*>(output.results.data()) +
                             at / count / 2 * kBlockBytes + at / count % 2 * kMatrixBytes;
    const long double result = d_.read(data, at % count);
    if (is_right(result, sums_[at])) continue;
    return base::format("result {} of values {} is {}, not {}; its terms add up to {}", at,
                        static_cast<int>(kind_), result, sums_[at].value, sums_[at].size);
  }
  return "";
}

uint32_t TensorProblem::random_metadata() {
  constexpr std::array<uint32_t, 6> kPairs{0x4, 0xe, 0x8, 0x9, 0xc, 0xd};
  uint32_t word = 0;
  for (int at = 0; form_.blocks == 0 && at < 32; at += 4)
    word |= kPairs[random_() % (form_.a_type == "tf32" ? 2 : 6)] << at;
  for (int at = 0; form_.blocks != 0 && at < 32; at += 8) {
    uint32_t code = form_.scale_type == "ue8m0" ? 126 + random_() % 3 : 0x30 + random_() % 5 * 4;
    if (kind_ == Values::wide) code = random_() % 256;
    if (kind_ == Values::edges && random_() % 4 == 0) code = (254 + random_() % 4) % 256;
    word |= code << at;
  }
  return word;
}

// All .bf16 of a matrix move by one power of two, so that their products are scaled in many ways.
void TensorProblem::fill(const std::string& type, char* data, int elements) {
  const NumberFormat format(type, form_.bits_of(type));
  const bool moves = type == "bf16" && kind_ == Values::ordinary;
  const uint64_t shift = moves ? (random_() % 100 - 65) << format.fraction_bits : 0;
  for (size_t at = 0; at < size_t{32} * elements; ++at) {
    const uint64_t fall = moves && at % 16 == 0 ? random_() % 27 << format.fraction_bits : 0;
    format.write(data, at,
                 moves && at % 16 == 1 ? 0 : format.random(kind_, random_) + shift - fall);
  }
  if (type == "f32" && form_.a_type == "bf16" && kind_ == Values::ordinary)
    std::memset(data, 0, size_t{32} * elements * 4);  // it would hide the small products
}

bool TensorProblem::is_right(long double result, const ExactSum& sum) const {
  if (d_.exponent_bits == 0) {
    return result == (form_.options != ".satfinite"
                          ? static_cast<int32_t>(static_cast<int64_t>(sum.value))
                          : std::clamp<long double>(sum.value, INT32_MIN, INT32_MAX));
  }
  if (kind_ == Values::exact) return result == sum.value;
  if (sum.size > std::ldexp(1.0L, d_.bias)) return true;  // a partial sum may overflow
  if (!std::isfinite(sum.value))
    return std::isnan(sum.value) ? std::isnan(result) : result == sum.value;
  const long double roundings =
      d_.type == "f16" ? 3.0L * std::max(form_.k / 16, 1) : 4.0L * form_.k;
  return std::abs(result - sum.value) <=
         std::ldexp(roundings, -d_.fraction_bits - 1) * (sum.size + std::ldexp(1.0L, 1 - d_.bias));
}

}  // namespace anysm::test
