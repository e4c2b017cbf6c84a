#include "lowering_gpu/inputs.hpp"

#include <map>
#include <random>

namespace anysm::test {
namespace {

constexpr size_t kThreads = size_t{1} << 18;
constexpr unsigned kBlockWithPartialWarp = kFormBlock - 12;

class ValueSource {
 public:
  explicit ValueSource(Inputs kind) : kind_(kind) {}

  /// 64 bits full of values. With `edges`, every one of them is an edge value.
  uint64_t word(bool edges) {
    switch (kind_) {
      case Inputs::f16:
        return floats(5, 10, edges);
      case Inputs::bf16:
        return floats(8, 7, edges);
      case Inputs::f32:
        return floats(8, 23, edges);
      case Inputs::f64:
        return floats(11, 52, edges);
      case Inputs::integers:
        return integer(edges);
      case Inputs::labels:
        return below(labels_) | below(labels_ > 2 ? 2 : 1) << 40;
      case Inputs::zeros:
        break;
    }
    return 0;
  }

  /// Splits a warp into tiles or scattered groups, and chooses how many labels it has.
  std::array<uint32_t, 32> next_warp() {
    labels_ = uint64_t{1} << below(6);
    const uint64_t tile = uint64_t{1} << below(6);
    const uint64_t scattered = below(2) * (1 + below(5));
    std::array<uint64_t, 32> groups{};
    for (size_t lane = 0; lane < 32; ++lane) {
      groups[lane] = scattered != 0 ? below(scattered) : lane / tile;
    }
    std::array<uint32_t, 32> members{};
    for (size_t lane = 0; lane < 32; ++lane) members[groups[lane]] |= 1U << lane;
    std::array<uint32_t, 32> masks{};
    for (size_t lane = 0; lane < 32; ++lane) masks[lane] = members[groups[lane]];
    return masks;
  }

  uint64_t below(uint64_t limit) { return random_() % limit; }

 private:
  static uint64_t ones(uint64_t count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

  // Random bits that often end in a tie at some place, or next to one.
  uint64_t near_tie(uint64_t width) {
    const uint64_t place = below(width);
    const uint64_t tie = (random_() & ~ones(place)) | 1ULL << place;
    return (below(2) != 0 ? tie : tie + below(3) - 1) & ones(width);
  }

  uint64_t integer(bool edges) {
    const uint64_t size = edges ? (1ULL << below(64)) + below(3) - 1 : near_tie(1 + below(64));
    if (below(4) == 0) return edges ? below(70) : random_();
    return below(3) == 0 ? 0 - size : size;
  }

  uint64_t one_float(int exponent_bits, int fraction_bits, bool edges) {
    const uint64_t top = ones(exponent_bits);
    const uint64_t bias = top / 2;
    const uint64_t all = ones(fraction_bits);
    const std::array<uint64_t, 10> exponents{0,    0,        1,       1,   bias - 1,
                                             bias, bias + 1, top - 1, top, top};
    const std::array<uint64_t, 8> fractions{0, 0, 0, 1, all / 2 + 1, all - 1, all, all};
    uint64_t exponent = exponents[below(exponents.size())];
    uint64_t fraction = fractions[below(fractions.size())];
    if (!edges) {
      // Besides any exponent: those of the narrower formats' range, and the extremes.
      const uint64_t choice = below(4);
      if (choice == 0) exponent = below(top + 1);
      if (choice == 1) exponent = (bias - 27 + below(46)) & top;
      if (choice == 2) exponent = bias - 4 + below(8);
      fraction = below(3) == 0 ? random_() & all : near_tie(fraction_bits);
      if (below(8) == 0) fraction |= all & ~ones(below(fraction_bits));
    }
    return (below(2) << exponent_bits | exponent) << fraction_bits | fraction;
  }

  uint64_t floats(int exponent_bits, int fraction_bits, bool edges) {
    uint64_t bits = 0;
    for (int at = 0; at < 64; at += 1 + exponent_bits + fraction_bits) {
      bits |= one_float(exponent_bits, fraction_bits, edges) << at;
    }
    return bits;
  }

  Inputs kind_;
  uint64_t labels_ = 1;
  std::mt19937_64 random_{1};
};

Workload make_workload(Inputs kind) {
  ValueSource source(kind);
  Workload work{std::vector<Record>(kThreads), std::vector<Record>(kThreads)};
  if (kind == Inputs::labels) work.block = kBlockWithPartialWarp;
  std::array<uint32_t, 32> masks{};
  for (size_t t = 0; t < kThreads; ++t) {
    if (t % 32 == 0) masks = source.next_warp();
    const bool edges = t >= kThreads / 4 * 3;
    Record& input = work.inputs[t];
    for (uint64_t& word : input) word = source.word(edges);
    for (uint64_t& word : work.memory[t]) word = source.word(edges);
    input[3] = masks[t % 32] | source.below(2) << 32;
    if ((kind == Inputs::f16 || kind == Inputs::bf16) && t <= 0xffff) {
      input[0] = (input[0] & ~0xffffULL) | t;
    }
  }
  return work;
}

}  // namespace

const Workload& workload_of(Inputs kind) {
  static std::map<Inputs, Workload> workloads;
  if (!workloads.contains(kind)) workloads.emplace(kind, make_workload(kind));
  return workloads.at(kind);
}

}  // namespace anysm::test
