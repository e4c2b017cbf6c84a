// Products with block scales. Each block along k is multiplied by itself, and its sums are then
// scaled and added. Twice an FP4 is a small integer, so packed FP4 takes the products of bytes,
// which are exact, and the quickest that any GPU has.
#include <algorithm>
#include <array>

#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/products.hpp"

namespace anysm::ptx::rules {
namespace {

// The sums of this many blocks are in registers at once.
constexpr size_t kMostBlocks = 8;

// A scale as one or two factors, each an .f32.
using Scale = Registers;

class ScaledProducts {
 public:
  ScaledProducts(Rewrite& r, const ProductForm& form, const BlockScales& scales)
      : r_(r), block_form_(form), scales_(scales) {
    if (scales.is_packed) {
      block_form_ = {"s32", "s8", "s8", "s32", 2, 4 / scales.blocks};
    }
    r.emit(R"(
      mov.u32 %r_lane, %laneid;
      and.b32 %r_quad, %r_lane, 28;
      and.b32 %r_column_quad, %r_lane, 3;
      setp.lt.u32 %p_first_block, %r_column_quad, 2;
      selp.b32 %r_by_block, 0x5410, 0x3276, %p_first_block;
      shl.b32 %r_column_quad, %r_column_quad, 3;)");
  }

  // The sums of each product take the place of its `c`.
  void add(std::span<Product> products, std::span<const Instruction> instructions) {
    std::vector<Product> blocks;
    for (const Product& product : products) {
      for (size_t block = 0; block < scales_.blocks; ++block) {
        blocks.push_back({words_of(product.a, 2, block), words_of(product.b, 1, block),
                          Registers(4, scales_.is_packed ? "0" : "0f00000000")});
      }
    }
    const std::vector<Registers> sums = multiply(r_, block_form_, std::move(blocks));
    for (size_t at = 0; at < sums.size(); ++at) {
      const size_t block = at % scales_.blocks;
      const std::span<const Operand> operands = instructions[at / scales_.blocks].operands;
      for (size_t element = 0; element < 4; ++element) {
        add_scaled(products[at / scales_.blocks].c[element], sums[at][element],
                   scale_of(operands[4], operands[5], true, element / 2, block),
                   scale_of(operands[6], operands[7], false, element % 2, block));
      }
    }
  }

 private:
  Registers words_of(const Registers& words, size_t in_step, size_t block) {
    if (!scales_.is_packed) return words;
    Registers bytes;
    for (size_t step = block * block_form_.steps; step < (block + 1) * block_form_.steps; ++step) {
      for (size_t at = 0; at < in_step; ++at)
        bytes.push_back(bytes_of(words[step / 2 * in_step + at])[step % 2]);
    }
    return bytes;
  }

  // The doubled values of each half of a word, from two tables. Blocks of 16 are in two lanes each,
  // so lanes first trade halves until each has a half of both.
  const std::array<std::string, 2>& bytes_of(const std::string& word) {
    const auto [place, is_new] = bytes_.try_emplace(word);
    if (!is_new) return place->second;
    r_.emit(scales_.blocks == 4 ? "shfl.sync.bfly.b32 %r_codes, $1, 2, 31, -1;"
                                  "prmt.b32 %r_codes, $1, %r_codes, %r_by_block;"
                                : "mov.b32 %r_codes, $1;",
            word);
    r_.emit(R"(
      and.b32 %r_sizes, %r_codes, 0x77777777;
      shr.u32 %r_signs, %r_codes, 1;
      and.b32 %r_signs, %r_signs, 0x44444444;
      or.b32 %r_signs, %r_signs, 0x32103210;)");
    for (std::string& bytes : place->second) {
      bytes = r_.fresh('r');
      r_.emit(R"(
        prmt.b32 %r_positive, 0x03020100, 0x0c080604, %r_sizes;
        prmt.b32 %r_negative, 0xfdfeff00, 0xf4f8fafc, %r_sizes;
        prmt.b32 $1, %r_positive, %r_negative, %r_signs;
        shr.u32 %r_sizes, %r_sizes, 16;
        shr.u32 %r_signs, %r_signs, 16;)",
              bytes);
    }
    return place->second;
  }

  // The selector is {byte, thread}. Two lanes of a quad have the scales of its rows, and one has
  // that of the column with the quad's number.
  const std::string& fetch(const Operand& data, const Operand& selector, bool is_a, size_t index) {
    const auto [place, is_new] =
        fetched_.try_emplace(base::format("{} {} {} {}", data.text, selector.text, is_a, index));
    if (!is_new) return place->second;
    place->second = r_.fresh('r');
    r_.emit(R"(
      mov.b16 %h_selector, $3;
      mad.wide.u16 %r_source, %h_selector, $4, $5;
      add.u32 %r_source, %r_source, $6;
      mov.b32 $1, $2;
      shfl.sync.idx.b32 $1, $1, %r_source, 31, -1;
      mov.b16 %h_selector, $7;
      mul.wide.u16 %r_source, %h_selector, 8;
      shr.u32 $1, $1, %r_source;)",
            place->second, data, selector.parts[1], is_a ? 2 : 1, own_quad(is_a),
            is_a ? index : 4 * index, selector.parts[0]);
    return place->second;
  }

  std::string own_quad(bool is_a) {
    std::string lane = r_.fresh('r');
    r_.emit(is_a ? "mov.b32 $1, %r_quad;" : "mov.b32 $1, %r_column_quad;", lane);
    return lane;
  }

  // Two powers of two may have a product that no .f32 holds, and yet give a sum that one does. So
  // each is cut into two near its square root, with the larger part first for B.
  const Scale& scale_of(const Operand& data, const Operand& selector, bool is_a, size_t index,
                        size_t block) {
    const std::string& word = fetch(data, selector, is_a, index);
    const auto [place, is_new] = factors_.try_emplace({word, block});
    Scale& scale = place->second;
    if (!is_new) return scale;
    const bool is_power = scales_.type == "ue8m0";
    scale.push_back(r_.fresh('r'));
    r_.emit("bfe.u32 %r_code, $1, $2, $3; setp.eq.b32 %p_nan, %r_code, $4;", word, 8 * block,
            is_power ? 8 : 7, is_power ? 0xff : 0x7f);
    if (is_power) {
      scale.push_back(r_.fresh('r'));
      for (size_t part = 0; part < 2; ++part) {
        r_.emit("add.u32 $1, %r_code, $2; shr.u32 $1, $1, 1; shl.b32 $1, $1, 23;", scale[part],
                (part == 0) == is_a ? 127 : 128);
      }
    } else {
      r_.emit("shl.b32 $1, %r_code, 20; mul.rn.f32 $1, $1, 0f7B800000;", scale[0]);
    }
    if (scales_.is_packed) r_.emit("mul.rn.f32 $1, $1, 0f3F000000;", scale[0]);
    r_.emit("selp.b32 $1, 0x7fffffff, $1, %p_nan;", scale[0]);
    return scale;
  }

  void add_scaled(std::string& total, const std::string& sum, const Scale& a, const Scale& b) {
    r_.emit(scales_.is_packed ? "cvt.rn.f32.s32 %r_sum, $1;" : "mov.b32 %r_sum, $1;", sum);
    if (a.size() == 2)
      r_.emit("mul.rn.f32 %r_factor, $1, $2; mul.rn.f32 %r_sum, %r_sum, %r_factor;", a[0], b[0]);
    const std::string before = std::exchange(total, r_.fresh('r'));
    r_.emit("mul.rn.f32 %r_factor, $3, $4; fma.rn.f32 $1, %r_sum, %r_factor, $2;", total, before,
            a.back(), b.back());
  }

  Rewrite& r_;
  ProductForm block_form_;
  const BlockScales& scales_;
  std::map<std::string, std::array<std::string, 2>> bytes_;
  std::map<std::string, std::string> fetched_;
  std::map<std::pair<std::string, size_t>, Scale> factors_;
};

}  // namespace

std::vector<Registers> multiply_with_scales(Rewrite& r, const ProductForm& form,
                                            const BlockScales& scales,
                                            std::vector<Product> products) {
  ScaledProducts scaled(r, form, scales);
  const size_t most = kMostBlocks / scales.blocks;
  for (size_t at = 0; at < products.size(); at += most) {
    scaled.add(std::span(products).subspan(at, std::min(most, products.size() - at)),
               r.run().subspan(at));
  }
  std::vector<Registers> results;
  results.reserve(products.size());
  for (Product& product : products) results.push_back(std::move(product.c));
  return results;
}

}  // namespace anysm::ptx::rules
