// Products of .bf16 on tensor cores that know only .f16, which has more digits and less range. Each
// factor is scaled by the power of two that takes its largest element to the top of that range. If
// all others then are normal numbers or zero, nothing is lost. If not, the whole warp uses FMAs.
#include <algorithm>
#include <set>

#include "ptx/passes/rules/products.hpp"

namespace anysm::ptx::rules {
namespace {

// As .f32 stores them. Between these, each scale and the product of both are normal numbers.
constexpr int kLowestTop = 127 - 48;
constexpr int kHighestTop = 127 + 29;
constexpr int kHalfBinades = 30;

class ScaledFactor {
 public:
  // Clears %p_fits in the lanes whose words cannot be scaled.
  ScaledFactor(Rewrite& r, const std::vector<Product>& products, Registers Product::*factor)
      : r_(r), top_(r.fresh('r')) {
    std::set<std::string> words;
    for (const Product& product : products)
      words.insert((product.*factor).begin(), (product.*factor).end());
    // Taking 1 off makes a zero the largest of all.
    r.emit("mov.b32 $1, $2; mov.b32 %r_least, -1;", top_, kLowestTop << 23);
    for (const std::string& word : words) {
      take_sizes(word);
      r.emit(R"(
        max.u32 $1, $1, %r_low; max.u32 $1, $1, %r_high;
        sub.u32 %r_low, %r_low, 1; min.u32 %r_least, %r_least, %r_low;
        sub.u32 %r_high, %r_high, 1; min.u32 %r_least, %r_least, %r_high;)",
             top_);
    }
    for (int distance = 1; distance < 32; distance *= 2)
      r.emit("shfl.sync.bfly.b32 %r_high, $1, $2, 31, -1; max.u32 $1, $1, %r_high;", top_,
             distance);
    r.emit(R"(
      and.b32 $1, $1, 0x7f800000;
      setp.le.and.u32 %p_fits, $1, $2, %p_fits;
      sub.u32 %r_low, $1, $3;
      setp.ge.and.u32 %p_fits, %r_least, %r_low, %p_fits;)",
           top_, kHighestTop << 23, ((kHalfBinades - 1) << 23) + 1);
  }

  /// The exponent of the largest element, in its place in an .f32.
  const std::string& top() const { return top_; }

  Registers scaled(Registers words) {
    for (std::string& word : words) word = scaled(word);
    return words;
  }

 private:
  void take_sizes(const std::string& word) {
    r_.emit(
        "shl.b32 %r_low, $1, 16; and.b32 %r_low, %r_low, 0x7fff0000; and.b32 %r_high, $1, "
        "0x7fff0000;",
        word);
  }

  // The product leaves an exponent from 1 to 30 in an .f32, whose bits are then those of the .f16.
  const std::string& scaled(const std::string& word) {
    const auto [place, is_new] = scaled_.try_emplace(word);
    if (!is_new) return place->second;
    place->second = r_.fresh('r');
    take_sizes(word);
    r_.emit(R"(
      sub.u32 %r_scale, $3, $4;
      mul.rn.f32 %r_low, %r_low, %r_scale; shr.u32 %r_low, %r_low, 13;
      mul.rn.f32 %r_high, %r_high, %r_scale; mad.lo.u32 %r_high, %r_high, 8, %r_low;
      lop3.b32 $1, %r_high, $2, 0x80008000, 0xf8;)",
            place->second, word, (127 + kHalfBinades) << 23, top_);
    return place->second;
  }

  Rewrite& r_;
  std::string top_;
  std::map<std::string, std::string> scaled_;
};

}  // namespace

void multiply_bf16_as_f16(Rewrite& r, const ProductForm& form,
                          const std::vector<Product>& products) {
  constexpr size_t kMostAtOnce = 8;
  const std::string by_fmas = r.fresh('L');
  const std::string done = r.fresh('L');
  r.emit("mov.pred %p_fits, 1;");
  ScaledFactor a(r, products, &Product::a);
  ScaledFactor b(r, products, &Product::b);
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
