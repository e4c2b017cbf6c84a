// `mma`: dense, sparse, with block scales, and as Volta has it.
#include <algorithm>

#include "ptx/passes/rules/fragments.hpp"
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

// Takes all but `.sp`. `steps` counts those of B.
std::optional<ProductForm> take_mma_form(Rewrite& r) {
  ProductForm form{.is_of_kind = r.take("kind::f8f6f4") || r.instruction().has("block_scale")};
  const std::string_view shape =
      r.take_any({"m8n8k4", "m8n8k16", "m8n8k32", "m8n8k128", "m16n8k4", "m16n8k8", "m16n8k16",
                  "m16n8k32", "m16n8k64", "m16n8k128", "m16n8k256"});
  if (shape.empty() || !r.take("sync") || !r.take("aligned") ||
      r.take_any({"row", "col"}) != "row" || !r.take("col") || !take_product_types(r, form)) {
    return std::nullopt;
  }
  form.halves = shape.starts_with("m8") ? 1 : 2;
  form.steps = base::parse_unsigned(shape.substr(shape.find('k') + 1)).value_or(0) *
               std::min(element_bits(form.a_type), 32) / 128;
  const bool has_rows = form.halves == 2 || form.c_type == "s32" || form.c_type == "f64";
  return form.steps != 0 && has_rows ? std::optional(form) : std::nullopt;
}

// The operands of each instruction of the run, with `a_steps` of A. None if any is malformed.
std::vector<Product> read_products(Rewrite& r, const ProductForm& form, size_t a_steps,
                                   size_t operand_count) {
  OperandCopies copies(r);
  std::vector<Product> products;
  for (const Instruction& one : r.run()) {
    if (one.operands.size() != operand_count) return {};
    Product product{
        copies.of(one.operands[1], form.a_type, form.halves * a_steps),
        copies.of(one.operands[2], form.b_type, form.steps),
        copies.of(one.operands[3], form.c_type, form.halves * (form.c_type == "f16" ? 1 : 2))};
    if (product.a.empty() || product.b.empty() || product.c.empty()) return {};
    products.push_back(std::move(product));
  }
  return products;
}

bool multiply_run(Rewrite& r, const ProductForm& form, std::vector<Product> products,
                  const BlockScales* scales = nullptr) {
  if (products.empty()) return false;
  const std::vector<Registers> results =
      scales != nullptr ? multiply_with_scales(r, form, *scales, std::move(products))
                        : multiply(r, form, std::move(products));
  for (size_t at = 0; at < results.size(); ++at) {
    if (!set_results(r, r.run()[at].operands[0], form.d_type, results[at])) return false;
  }
  return true;
}

// A sparse word holds what is left of two dense ones. Each group of four elements (halves, for
// .tf32) keeps two, and four bits of the metadata say which.
class SparseRows {
 public:
  SparseRows(Rewrite& r, const ProductForm& form) : r_(r), form_(form) {
    r.emit(R"(
      mov.u32 %r_lane, %laneid;
      and.b32 %r_word, %r_lane, 3;
      shr.u32 %r_pair, %r_word, 1;
      and.b32 %r_second, %r_lane, 1;
      shl.b32 %r_half_shift, %r_second, 4;
      shl.b32 %r_word_shift, %r_second, 5;)");
  }

  void expand(Product& product, std::string_view metadata, std::string_view selector) {
    const Registers sparse = std::exchange(product.a, {});
    for (size_t step = 0; step < form_.steps; ++step) {
      for (size_t half = 0; half < 2; ++half) {
        const std::string& word = sparse[step / 2 * 2 + half];
        const auto [place, is_new] = expanded_.try_emplace(
            base::format("{} {} {} {} {}", word, metadata, selector, step, half));
        if (is_new) {
          fetch(word, metadata, selector, step, half);
          place->second = scatter();
        }
        product.a.push_back(place->second.first);
        if (form_.c_type != "s32") product.present.push_back(place->second.second);
      }
    }
  }

 private:
  bool has_bytes() const { return element_bits(form_.a_type) == 8; }

  // Sets %r_kept to the two elements, and the low bits of %r_indices to their places.
  void fetch(const std::string& word, std::string_view metadata, std::string_view selector,
             size_t step, size_t half) {
    // A lane's metadata covers both rows of four groups, or one row of eight groups of bytes.
    const size_t lanes = has_bytes() ? form_.steps : form_.steps / 2;
    const size_t lane = has_bytes() ? step / 2 * 2 + half : step / 2;
    r_.emit(R"(
      add.s32 %r_source, %r_pair, $2;
      shfl.sync.idx.b32 %r_kept, $1, %r_source, 0x1c1f, -1;
      mov.b32 %r_indices, $3;
      mov.b32 %r_source, $4;
      mad.lo.s32 %r_source, %r_source, $5, $6;
      shfl.sync.idx.b32 %r_indices, %r_indices, %r_source, 0x1c1f, -1;)",
            word, step % 2 * 2, metadata, selector, lanes, lane);
    if (has_bytes()) {
      r_.emit("shr.u32 %r_kept, %r_kept, %r_half_shift; mad.lo.s32 %r_shift, %r_word, 4, $1;",
              step % 2 * 16);
    } else {
      r_.emit("mad.lo.s32 %r_shift, %r_pair, 4, $1;", half * 16 + step % 2 * 8);
    }
    r_.emit("shr.u32 %r_indices, %r_indices, %r_shift;");
  }

  // The dense word, and which of its elements are present. A shift out of range gives zero.
  std::pair<std::string, std::string> scatter() {
    const int bits = has_bytes() ? 8 : 16;
    const std::string dense = r_.fresh('r');
    const std::string present = r_.fresh('r');
    r_.emit("mov.b32 $1, 0; mov.b32 $2, 0;", dense, present);
    for (int kept = 0; kept < 2; ++kept) {
      r_.emit("bfe.u32 %r_shift, %r_indices, $1, 2; mul.lo.s32 %r_shift, %r_shift, $2;", 2 * kept,
              bits);
      if (!has_bytes()) r_.emit("sub.s32 %r_shift, %r_shift, %r_word_shift;");
      r_.emit(R"(
        bfe.u32 %r_element, %r_kept, $3, $4;
        shl.b32 %r_element, %r_element, %r_shift;
        or.b32 $1, $1, %r_element;
        shl.b32 %r_element, $5, %r_shift;
        or.b32 $2, $2, %r_element;)",
              dense, present, kept * bits, bits, (1 << bits) - 1);
    }
    return {dense, present};
  }

  Rewrite& r_;
  const ProductForm& form_;
  std::map<std::string, std::pair<std::string, std::string>> expanded_;
};

std::string single_of(Rewrite& r, const std::string& word) {
  std::string single = r.fresh('r');
  r.emit("cvt.u16.u32 %h_element, $2; cvt.f32.f16 $1, %h_element;", single, word);
  return single;
}

// The four products of an m8n8k4 are taken as rows 8q to 8q+7 of A and C, and those columns of B.
Layout quad_pair_sums(std::string_view type) {
  return Layout::of(type == "f16" ? "r1 r2 r8 r16 r4 | c1 c2 c4" : "r1 c2 r8 r16 r4 | c1 r2 c4");
}

Registers multiply_quad_pairs(Rewrite& r, const ProductForm& form, Fragment a, Fragment b,
                              Fragment c) {
  const Layout sums = quad_pair_sums(form.d_type);
  std::vector<Place> a_lanes;
  std::vector<Place> b_lanes;
  for (const Place step : sums.lanes) {
    a_lanes.push_back(place_of(row_of(step), 0));
    b_lanes.push_back(place_of(0, row_of(step) >= 8 ? row_of(step) : column_of(step)));
  }
  Registers results;
  for (size_t at = 0; at < sums.element_count(); ++at) {
    const Place place = sums.place(at);
    std::string sum = c.element(sums.lanes, place);
    if (form.c_type == "f16") sum = single_of(r, sum);
    for (unsigned k = 0; k < 4; ++k) {
      const std::string left = single_of(r, a.element(a_lanes, place_of(row_of(place), k)));
      const std::string right = single_of(r, b.element(b_lanes, place_of(k, column_of(place))));
      const std::string addend = std::exchange(sum, r.fresh('r'));
      r.emit("fma.rn.f32 $1, $2, $3, $4;", sum, left, right, addend);
    }
    if (form.d_type == "f16" && at % 2 == 1) {
      r.emit("cvt.rn.f16x2.f32 $1, $2, $1;", results.back(), sum);
    } else {
      results.push_back(sum);
    }
  }
  return results;
}

}  // namespace

bool lower_mma(Rewrite& r) {
  const std::optional<ProductForm> form = take_mma_form(r);
  return form && multiply_run(r, *form, read_products(r, *form, form->steps, 4));
}

bool lower_scaled_mma(Rewrite& r) {
  const std::string_view kind = r.take_any({"kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"});
  BlockScales scales{r.take_any({"ue8m0", "ue4m3"}), 1, kind != "kind::mxf8f6f4"};
  if (scales.is_packed) scales.blocks = r.take("scale_vec::4X") ? 4 : 2;
  r.take(scales.is_packed ? "scale_vec::2X" : "scale_vec::1X");
  std::optional<ProductForm> form = take_mma_form(r);
  if (!r.take("block_scale") || kind.empty() || scales.type.empty() || !form ||
      form->c_type != "f32" || form->d_type != "f32" || element_bits(form->a_type) != 8 ||
      (scales.is_packed && (form->a_type != "e2m1" || form->b_type != "e2m1"))) {
    return false;
  }
  if (scales.is_packed) form->steps /= 2;
  const auto has_selectors = [](const Instruction& one) {
    return one.operands.size() == 8 && vector_elements(one.operands[5]).size() == 2 &&
           vector_elements(one.operands[7]).size() == 2;
  };
  return form->steps == 2 && std::ranges::all_of(r.run(), has_selectors) &&
         multiply_run(r, *form, read_products(r, *form, 2, 8), &scales);
}

bool lower_sparse_mma(Rewrite& r) {
  const std::string_view sparsity = r.take_any({"sp", "sp::ordered_metadata"});
  if (sparsity.empty()) return false;
  // Ordered metadata is also valid where no order is promised.
  std::string unordered = "mma";
  for (const std::string_view modifier : r.instruction().modifiers())
    unordered += base::format(".{}", modifier == sparsity ? "sp" : modifier);
  const std::optional<ProductForm> form = take_mma_form(r);
  if (!form || form->steps % 2 != 0 || form->halves != 2 || form->a_type == "f64") return false;
  if (r.goal_has(unordered)) {
    for (const Instruction& one : r.run()) r.emit("$1 $2;", unordered, operand_list(one.operands));
    return true;
  }
  if (element_bits(form->a_type) < 8) return false;
  std::vector<Product> products = read_products(r, *form, form->steps / 2, 6);
  SparseRows rows(r, *form);
  for (size_t at = 0; at < products.size(); ++at)
    rows.expand(products[at], r.run()[at].operands[4], r.run()[at].operands[5]);
  return multiply_run(r, *form, std::move(products));
}

bool lower_volta_mma(Rewrite& r) {
  ProductForm form;
  const std::string_view a_order = r.take_any({"row", "col"});
  const std::string_view b_order = r.take_any({"row", "col"});
  if (!r.take("m8n8k4") || !r.take("sync") || !r.take("aligned") || b_order.empty() ||
      !take_product_types(r, form) || form.a_type != "f16") {
    return false;
  }
  const Layout by_rows = Layout::of("r1 r2 r8 r16 r4 | c1 c2");
  const Layout by_columns = Layout::of("c1 c2 r8 r16 r4 | r1 r2");
  return std::all_of(r.run().begin(), r.run().end(), [&](const Instruction& one) {
    if (one.operands.size() != 4) return false;
    OperandCopies copies(r);
    const Registers a = copies.of(one.operands[1], "f16", 2);
    const Registers b = copies.of(one.operands[2], "f16", 2);
    const Registers c = copies.of(one.operands[3], form.c_type, form.c_type == "f16" ? 4 : 8);
    if (a.empty() || b.empty() || c.empty()) return false;
    const Registers d =
        multiply_quad_pairs(r, form, {r, a_order == "row" ? by_rows : by_columns, "f16", a},
                            {r, (b_order == "col" ? by_rows : by_columns).transposed(), "f16", b},
                            {r, quad_pair_sums(form.c_type), form.c_type, c});
    return set_results(r, one.operands[0], form.d_type, d);
  });
}

}  // namespace anysm::ptx::rules
