// Products on Volta's tensor cores. Its m8n8k4 is four separate products, each among the eight
// lanes that have the same g % 4; those lanes hold just the rows g and g + 8 of two values of g.
//
// With A by columns, lane t supplies one k for four rows, so A needs no shuffle: the four are its
// two rows, twice each. A lane then gets four columns of both, and keeps the two that are its own.
// B is taken by rows, and its columns are put in the order that makes this so.
#include <array>

#include "ptx/passes/rules/products.hpp"

namespace anysm::ptx::rules {
namespace {

class VoltaFactors {
 public:
  explicit VoltaFactors(Rewrite& r) : r_(r) {
    r.emit(R"(
      mov.u32 %r_lane, %laneid;
      and.b32 %r_odd, %r_lane, 1;
      setp.ne.b32 %p_odd, %r_odd, 0;
      shr.u32 %r_upper, %r_lane, 1;
      and.b32 %r_upper, %r_upper, 8;
      and.b32 %r_first, %r_lane, 3;
      or.b32 %r_first, %r_first, %r_upper;)");
  }

  // Each is the operand for the low or the high element of a word.
  std::string rows(const std::string& top, const std::string& bottom, size_t element) {
    const char* const twice = element == 0 ? "0x1010" : "0x3232";
    const std::string first = permuted(top, top, twice);
    return first + ", " + permuted(bottom, bottom, twice);
  }

  std::string columns(const std::string& word, size_t element) {
    const auto [place, is_new] = columns_.try_emplace(word);
    std::array<std::string, 4>& fetched = place->second;
    for (size_t at = 0; is_new && at < fetched.size(); ++at) {
      fetched[at] = r_.fresh('r');
      r_.emit("add.s32 %r_source, %r_first, $3; shfl.sync.idx.b32 $1, $2, %r_source, 31, -1;",
              fetched[at], word, 4 * (at % 2) + 16 * (at / 2));
    }
    const char* const both = element == 0 ? "0x5410" : "0x7632";
    const std::string first = permuted(fetched[0], fetched[1], both);
    return first + ", " + permuted(fetched[2], fetched[3], both);
  }

 private:
  std::string permuted(const std::string& low, const std::string& high, const char* bytes) {
    std::string word = r_.fresh('r');
    r_.emit("prmt.b32 $1, $2, $3, $4;", word, low, high, bytes);
    return word;
  }

  Rewrite& r_;
  std::map<std::string, std::array<std::string, 4>> columns_;
};

}  // namespace

void multiply_on_volta(Rewrite& r, const ProductForm& form, const std::vector<Product>& products) {
  VoltaFactors factors(r);
  for (const Product& product : products) {
    Registers sums = product.c;
    for (const std::string& sum : product.c) {
      sums.push_back(r.fresh('r'));
      r.emit("mov.b32 $1, $2;", sums.back(), sum);
    }
    for (size_t k = 0; k < 2 * form.steps; ++k) {
      const std::string a = factors.rows(product.a[k / 2 * 2], product.a[k / 2 * 2 + 1], k % 2);
      const std::string b = factors.columns(product.b[k / 2], k % 2);
      r.emit("mma.sync.aligned.m8n8k4.col.row.f32.f16.f16.f32 {$1}, {$2}, {$3}, {$1};",
             base::join(sums, ", "), a, b);
    }
    for (size_t at = 0; at < product.c.size(); ++at)
      r.emit("selp.b32 $1, $2, $1, %p_odd;", sums[at], sums[at + product.c.size()]);
  }
}

}  // namespace anysm::ptx::rules
