// Products of .bf16 on tensor cores that know only .f16, which has more digits and less range. Each
// factor is scaled by the power of two that takes its largest element to the top of that range. If
// all others then are normal numbers or zero, nothing is lost. If not, the whole warp uses FMAs.
// The words are compared as pairs of .f16, which orders the sizes of .bf16 rightly up to 2^121, and
// takes larger ones for infinities and NaNs.
#include <algorithm>
#include <set>

#include "ptx/passes/rules/products.hpp"

namespace anysm::ptx::rules {
namespace {

// As .f32 stores them. Between these, each scale and the product of both are normal numbers.
constexpr int kLowestTop = 127 - 48;
constexpr int kHighestTop = 127 + 29;
constexpr int kHalfBinades = 30;

Registers words_of(const std::vector<Product>& products, Registers Product::*factor) {
  std::set<std::string> words;
  for (const Product& product : products)
    words.insert((product.*factor).begin(), (product.*factor).end());
  return {words.begin(), words.end()};
}

// In each half, the element of the largest size. A tree keeps the chain of dependences short.
std::string largest_of(Rewrite& r, Registers words) {
  for (size_t at = 0; at + 1 < words.size(); at += 2) {
    words.push_back(r.fresh('r'));
    r.emit(R"(
      abs.f16x2 %r_size, $2;
      abs.f16x2 %r_other, $3;
      set.gt.u32.f16x2 %r_is_more, %r_size, %r_other;
      lop3.b32 $1, %r_is_more, $2, $3, 0xca;)",
           words.back(), words[at], words[at + 1]);
  }
  return words.back();
}

// The warp's largest element of A in the low half, and that of B in the high one.
std::string largest_in_warp(Rewrite& r, const Registers& a, const Registers& b) {
  const Registers parts{r.fresh('r'), r.fresh('r'), r.fresh('r')};
  const std::string of_a = largest_of(r, a);
  const std::string of_b = largest_of(r, b);
  r.emit("prmt.b32 $1, $4, $5, 0x5410; prmt.b32 $2, $4, $5, 0x7632; mov.b32 $3, $6;", parts[0],
         parts[1], parts[2], of_a, of_b, (kLowestTop << 7) * 0x10001);
  std::string largest = largest_of(r, parts);
  for (int step = 1; step < 32; step *= 4) {
    Registers of_lanes{largest};
    for (int distance = step; distance < std::min(4 * step, 32); distance += step)
      r.emit("shfl.sync.bfly.b32 $1, $2, $3, 31, -1;", of_lanes.emplace_back(r.fresh('r')), largest,
             distance);
    largest = largest_of(r, of_lanes);
  }
  return largest;
}

class ScaledFactor {
 public:
  // Clears %p_fits in the lanes whose words cannot be scaled. `largest` has the largest element of
  // the warp in the half that `shift` takes to the top.
  ScaledFactor(Rewrite& r, const Registers& words, const std::string& largest, int shift)
      : r_(r), top_(r.fresh('r')), offset_(r.fresh('r')) {
    r.emit(R"(
      shl.b32 $1, $6, $7;
      and.b32 $1, $1, 0x7f800000;
      setp.le.and.u32 %p_fits, $1, $2, %p_fits;
      sub.u32 %r_least, $1, $3;
      prmt.b32 %r_least, %r_least, 0, 0x3232;
      mad.lo.s32 $4, $1, -8, $5;
      prmt.b32 $4, $4, 0, 0x3232;
      mov.b32 %r_lost, 0;)",
           top_, kHighestTop << 23, (kHalfBinades - 1) << 23, offset_, kHalfBinades << 26, largest,
           shift);
    // The sum of those that are too small. An infinity or a NaN makes it a NaN.
    for (const std::string& word : words) {
      r.emit(R"(
        abs.f16x2 %r_size, $1;
        set.lt.f16x2.f16x2 %r_is_less, %r_size, %r_least;
        fma.rn.f16x2 %r_lost, %r_is_less, %r_size, %r_lost;)",
             word);
    }
    r.emit("setp.eq.and.u32 %p_fits, %r_lost, 0, %p_fits;");
  }

  /// The exponent of the largest element, in its place in an .f32.
  const std::string& top() const { return top_; }

  Registers scaled(Registers words) {
    for (std::string& word : words) word = scaled(word);
    return words;
  }

 private:
  // Three places to the left, and with the offset, the exponent runs from 1 to 30. What the low
  // half carries into the high one stays in the three bits that are cleared.
  const std::string& scaled(const std::string& word) {
    const auto [place, is_new] = scaled_.try_emplace(word);
    if (!is_new) return place->second;
    place->second = r_.fresh('r');
    r_.emit(R"(
      mad.lo.u32 %r_size, $2, 8, $3;
      mov.b32 %r_zeros, 0;
      set.ne.u32.f16x2 %r_is_set, $2, %r_zeros;
      lop3.b32 %r_size, %r_size, %r_is_set, 0x7ff87ff8, 0x80;
      lop3.b32 $1, %r_size, $2, 0x80008000, 0xf8;)",
            place->second, word, offset_);
    return place->second;
  }

  Rewrite& r_;
  std::string top_;
  std::string offset_;
  std::map<std::string, std::string> scaled_;
};

}  // namespace

void multiply_bf16_as_f16(Rewrite& r, const ProductForm& form,
                          const std::vector<Product>& products) {
  constexpr size_t kMostAtOnce = 8;
  if (!r.goal_has("set.gt.u32.f16x2")) return multiply_in_loop(r, form, products);
  const std::string by_fmas = r.fresh('L');
  const std::string done = r.fresh('L');
  r.emit("mov.pred %p_fits, 1;");
  const Registers of_a = words_of(products, &Product::a);
  const Registers of_b = words_of(products, &Product::b);
  const std::string largest = largest_in_warp(r, of_a, of_b);
  ScaledFactor a(r, of_a, largest, 16);
  ScaledFactor b(r, of_b, largest, 0);
  r.emit(R"(
    vote.sync.all.pred %p_fits, %p_fits, -1;
    @!%p_fits bra.uni $1;
    add.u32 %r_back, $2, $3;
    sub.u32 %r_back, %r_back, $4;)",
         by_fmas, a.top(), b.top(), (127 + kHalfBinades) << 23);
  ProductForm halves = form;
  halves.a_type = halves.b_type = "f16";
  for (size_t first = 0; first < products.size(); first += kMostAtOnce) {
    std::vector<Product> scaled;
    for (size_t at = first; at < std::min(first + kMostAtOnce, products.size()); ++at) {
      scaled.push_back({a.scaled(products[at].a), b.scaled(products[at].b), products[at].c});
      for (std::string& sum : scaled.back().c) r.emit("mov.b32 $1, 0;", sum = r.fresh('r'));
    }
    multiply_on_tensor_cores(r, halves, scaled);
    for (size_t at = 0; at < scaled.size(); ++at) {
      for (size_t sum = 0; sum < scaled[at].c.size(); ++sum)
        r.emit("fma.rn.f32 $1, $2, %r_back, $1;", products[first + at].c[sum], scaled[at].c[sum]);
    }
  }
  r.emit("bra.uni $1; $2:", done, by_fmas);
  multiply_in_loop(r, form, products);
  r.emit("$1:", done);
}

}  // namespace anysm::ptx::rules
