// Factors that are too narrow for the goal. Both are permuted alike along k as they are widened, so
// no lane needs another's.
#include <array>

#include "ptx/passes/rules/narrow_floats.hpp"
#include "ptx/passes/rules/products.hpp"

namespace anysm::ptx::rules {
namespace {

// The even or the odd ones. A sign bit times 0x1e fills the rest of its byte.
std::string widen_nibbles(Rewrite& r, std::string_view type, std::string_view word, int index) {
  std::string bytes = r.fresh('r');
  r.emit("shr.u32 $1, $2, $3; and.b32 $1, $1, 0x0f0f0f0f;", bytes, word, 4 * index);
  if (type == "s4")
    r.emit("and.b32 %r_signs, $1, 0x08080808; mad.lo.u32 $1, %r_signs, 0x1e, $1;", bytes);
  return bytes;
}

// FP6 has the low bits of its byte. FP4 has the middle ones, where it reads as an .e2m3. The bits
// go to the same places of an .f16 as its own, and a product makes up for the bias.
std::string widen_tiny_floats(Rewrite& r, std::string_view type, std::string_view word, int index) {
  const bool has_three_exponent_bits = type == "e3m2";
  std::string pair = r.fresh('r');
  r.emit(R"(
    prmt.b32 %r_codes, $2, 0, $3;
    and.b32 $1, %r_codes, $4;
    shl.b32 $1, $1, $5;
    and.b32 %r_signs, %r_codes, 0x00200020;
    mad.lo.u32 $1, %r_signs, 1024, $1;
    mov.b32 %r_scale, $6;
    mul.rn.f16x2 $1, $1, %r_scale;)",
         pair, word, index == 0 ? 0x4140 : 0x4342, type == "e2m1" ? 0x001c001c : 0x001f001f,
         has_three_exponent_bits ? 8 : 7, has_three_exponent_bits ? 0x6c006c00 : 0x74007400);
  return pair;
}

std::string widen_word(Rewrite& r, std::string_view type, std::string_view word, int index) {
  if (element_bits(type) == 4) return widen_nibbles(r, type, word, index);
  return type == "e4m3" || type == "e5m2" ? widen_fp8_pair(r, type, word, index)
                                          : widen_tiny_floats(r, type, word, index);
}

}  // namespace

void widen_factors(Rewrite& r, ProductForm& form, std::vector<Product>& products) {
  std::map<std::pair<std::string, std::string_view>, std::array<std::string, 2>> widened;
  const auto widen = [&](Registers& words, std::string_view type, size_t in_step) {
    Registers pairs;
    for (size_t at = 0; at < 2 * words.size(); ++at) {
      const std::string& word = words[at / (2 * in_step) * in_step + at % in_step];
      const auto [place, is_new] = widened.try_emplace({word, type});
      if (is_new) place->second = {widen_word(r, type, word, 0), widen_word(r, type, word, 1)};
      pairs.push_back(place->second[at / in_step % 2]);
    }
    words = std::move(pairs);
  };
  for (Product& product : products) {
    widen(product.a, form.a_type, form.halves);
    widen(product.b, form.b_type, 1);
    widen(product.present, "e5m2", form.halves);
  }
  for (std::string_view* type : {&form.a_type, &form.b_type})
    *type = *type == "s4" ? "s8" : *type == "u4" ? "u8" : "f16";
  form.steps *= 2;
}

}  // namespace anysm::ptx::rules
