// Chooses how products are computed, and cuts them into the tensor instructions that the goal has.
#include "ptx/passes/rules/products.hpp"

#include <array>
#include <set>

#include "ptx/index/characters.hpp"
#include "ptx/passes/rules/narrow_floats.hpp"
#include "ptx/passes/rules/operands.hpp"

namespace anysm::ptx::rules {
namespace {

constexpr std::string_view kByteFloats = "e4m3 e5m2 e3m2 e2m3 e2m1";

std::string_view register_type(std::string_view type) {
  return is_one_of(type, "f32 f64") ? type : "b32";
}

std::string copy_of(Rewrite& r, std::string_view operand, std::string_view type) {
  std::string copy = r.fresh(type == "f64" ? 'd' : 'r');
  r.emit("mov.$1 $2, $3;", register_type(type), copy, operand);
  return copy;
}

std::string mnemonic_for(const ProductForm& form) {
  const int word_elements = std::max(32 / element_bits(form.a_type), 1);
  return base::format("mma.sync.aligned.m{}n8k{}.row.col{}.{}.{}.{}.{}{}", 8 * form.halves,
                      4 * word_elements * form.steps, form.rounding, form.c_type, form.a_type,
                      form.b_type, form.c_type,
                      form.operation.empty() ? "" : base::format(".{}.popc", form.operation));
}

// The largest tensor instruction of the goal into which the form divides.
std::optional<ProductForm> largest_piece(const Rewrite& r, const ProductForm& form) {
  const bool has_eight_rows = is_one_of(form.a_type, "s8 u8 s4 u4 b1 f64");
  constexpr std::array<std::pair<size_t, size_t>, 4> kShapes{{{2, 4}, {2, 2}, {2, 1}, {1, 1}}};
  for (const auto& [halves, steps] : kShapes) {
    if (halves > form.halves || steps > form.steps) continue;
    if ((steps == 4 && form.a_type != "f64") || (halves == 1 && !has_eight_rows)) continue;
    ProductForm piece = form;
    piece.halves = halves;
    piece.steps = steps;
    if (r.goal_has(mnemonic_for(piece))) return piece;
  }
  return std::nullopt;
}

void multiply_in_pieces(Rewrite& r, const ProductForm& form, const ProductForm& piece,
                        const std::vector<Product>& products) {
  const size_t sums_in_half = form.c_type == "f16" ? 1 : 2;
  for (size_t step = 0; step < form.steps; step += piece.steps) {
    for (const Product& product : products) {
      for (size_t half = 0; half < form.halves; half += piece.halves) {
        const auto list = [](const Registers& registers, size_t first, size_t count) {
          return base::join({&registers[first], &registers[first] + count}, ", ");
        };
        r.emit("$1 {$2}, {$3}, {$4}, {$2};", mnemonic_for(piece),
               list(product.c, half * sums_in_half, piece.halves * sums_in_half),
               list(product.a, form.halves * step + half, piece.halves * piece.steps),
               list(product.b, step, piece.steps));
      }
    }
  }
}

// Sets %p_special in all lanes if any has an infinity or a NaN in B.
void find_special_values(Rewrite& r, std::string_view type, const std::vector<Product>& products) {
  const uint32_t exponents = type == "f16" ? 0x7c007c00 : type == "bf16" ? 0x7f807f80 : 0x7f800000;
  const uint32_t lowest_bits = exponents & ~(exponents << 1);
  std::set<std::string> words;
  for (const Product& product : products) words.insert(product.b.begin(), product.b.end());
  r.emit("mov.b32 %r_carries, 0;");
  for (const std::string& word : words) {
    r.emit(R"(
      and.b32 %r_exponents, $1, $2;
      add.u32 %r_exponents, %r_exponents, $3;
      or.b32 %r_carries, %r_carries, %r_exponents;)",
           word, exponents, lowest_bits);
  }
  r.emit(R"(
    and.b32 %r_carries, %r_carries, 0x80008000;
    setp.ne.b32 %p_special, %r_carries, 0;
    vote.sync.any.pred %p_special, %p_special, -1;)");
}

// Turing counts only the bits that differ. Twice those in common are all that are set, less these.
void count_common_bits(Rewrite& r, const ProductForm& by_xor,
                       const std::vector<Product>& products) {
  const std::string zero = copy_of(r, "0", "b32");
  for (const Product& product : products) {
    Registers set;
    Registers different;
    for (size_t at = 0; at < product.c.size(); ++at) {
      set.push_back(copy_of(r, "0", "b32"));
      different.push_back(copy_of(r, "0", "b32"));
    }
    multiply_on_tensor_cores(r, by_xor,
                             {{product.a, Registers(product.b.size(), zero), set},
                              {Registers(product.a.size(), zero), product.b, set},
                              {product.a, product.b, different}});
    for (size_t at = 0; at < product.c.size(); ++at) {
      r.emit("sub.s32 $2, $2, $3; shr.u32 $2, $2, 1; add.s32 $1, $1, $2;", product.c[at], set[at],
             different[at]);
    }
  }
}

void accumulate(Rewrite& r, const ProductForm& form, const std::vector<Product>& products) {
  if (!fits_tensor_cores(r, form)) {
    ProductForm other = form;
    if (form.a_type == "bf16") other.a_type = other.b_type = "f16";
    if (form.operation == "and") other.operation = "xor";
    if (!products[0].present.empty() || !fits_tensor_cores(r, other))
      return multiply_in_loop(r, form, products);
    return form.a_type == "bf16" ? multiply_bf16_as_f16(r, form, products)
                                 : count_common_bits(r, other, products);
  }
  // A dense instruction would multiply the zeros of a sparse A by an infinity, and give a NaN.
  const bool needs_fallback = !products[0].present.empty();
  if (needs_fallback) {
    find_special_values(r, form.a_type, products);
    r.emit("@%p_special bra.uni %L_exactly;");
  }
  multiply_on_tensor_cores(r, form, products);
  if (!needs_fallback) return;
  r.emit("bra.uni %L_multiplied; %L_exactly:");
  multiply_in_loop(r, form, products);
  r.emit("%L_multiplied:");
}

// New registers for the sums, which are of `form.c_type`.
Registers start_sums(Rewrite& r, const ProductForm& form, const Registers& c, bool are_halves) {
  Registers sums;
  for (const std::string& word : c) {
    if (!are_halves || form.c_type == "f16") {
      sums.push_back(copy_of(r, form.saturates ? "0" : word, form.c_type));
      continue;
    }
    for (const std::string& half : unpack_halves(r, "f16x2", word))
      sums.push_back(widen_half(r, "f16", half, false));
  }
  return sums;
}

Registers finish_sums(Rewrite& r, const ProductForm& form, const Registers& c, Registers sums) {
  for (size_t at = 0; form.saturates && at < sums.size(); ++at)
    r.emit("add.sat.s32 $1, $1, $2;", sums[at], c[at]);
  if (form.d_type == form.c_type) return sums;
  Registers pairs;
  for (size_t at = 0; at < sums.size(); at += 2) {
    pairs.push_back(r.fresh('r'));
    r.emit(R"(
      cvt.rn.f16.f32 %h_low, $2;
      cvt.rn.f16.f32 %h_high, $3;
      mov.b32 $1, {%h_low, %h_high};)",
           pairs.back(), sums[at], sums[at + 1]);
  }
  return pairs;
}

}  // namespace

int element_bits(std::string_view type) {
  if (type == "b1") return 1;
  if (is_one_of(type, "s4 u4")) return 4;
  if (is_one_of(type, "s8 u8") || is_one_of(type, kByteFloats)) return 8;
  if (is_one_of(type, "f16 bf16")) return 16;
  return is_one_of(type, "tf32 f32 s32") ? 32 : type == "f64" ? 64 : 0;
}

bool fits_tensor_cores(const Rewrite& r, const ProductForm& form) {
  return largest_piece(r, form) ||
         (form.a_type == "f16" && r.goal_has("mma.sync.aligned.m8n8k4.col.row.f32.f16.f16.f32"));
}

void multiply_on_tensor_cores(Rewrite& r, const ProductForm& form,
                              const std::vector<Product>& products) {
  const std::optional<ProductForm> piece = largest_piece(r, form);
  return piece ? multiply_in_pieces(r, form, *piece, products)
               : multiply_on_volta(r, form, products);
}

bool take_product_types(Rewrite& r, ProductForm& form) {
  std::vector<std::string_view> types;
  for (std::string_view type = "?"; !type.empty(); types.push_back(type)) {
    type = r.take_any({"f16", "bf16", "tf32", "f32", "f64", "e4m3", "e5m2", "e3m2", "e2m3", "e2m1",
                       "s8", "u8", "s4", "u4", "b1", "s32"});
  }
  types.pop_back();
  if (r.opcode() == "wmma" && types.size() == 2) types.insert(types.begin() + 1, 2, "f16");
  if (types.size() != 4) return false;
  form.d_type = types[0];
  form.a_type = types[1];
  form.b_type = types[2];
  form.c_type = types[3];
  const auto are = [&](std::string_view factors, std::string_view sums) {
    return is_one_of(form.a_type, factors) && is_one_of(form.b_type, factors) &&
           is_one_of(form.c_type, sums) && is_one_of(form.d_type, sums);
  };
  form.saturates = form.d_type == "s32" && r.take("satfinite");
  if (form.d_type == "f64") form.rounding = r.take_option({"rn", "rz", "rm", "rp"});
  if (form.a_type == "b1" && r.take("popc")) form.operation = r.take_any({"and", "xor"});
  return are("f16", "f16 f32") || are(form.is_of_kind ? kByteFloats : "e4m3 e5m2", "f16 f32") ||
         are("bf16", "f32") || are("tf32", "f32") || are("s8 u8", "s32") || are("s4 u4", "s32") ||
         (are("b1", "s32") && !form.operation.empty()) || are("f64", "f64");
}

Registers OperandCopies::of(const Operand& operand, std::string_view type, size_t count) {
  Registers elements = vector_elements(operand);
  if (elements.size() != count) return {};
  for (std::string& element : elements) {
    const auto [place, is_new] = copies_.try_emplace({element, register_type(type)});
    if (is_new) place->second = copy_of(r_, element, type);
    element = place->second;
  }
  return elements;
}

bool set_results(Rewrite& r, const Operand& operand, std::string_view type,
                 const Registers& results) {
  const Registers destinations = vector_elements(operand);
  if (destinations.size() != results.size()) return false;
  for (size_t at = 0; at < results.size(); ++at)
    r.set_result(register_type(type), destinations[at], results[at]);
  return true;
}

std::vector<Registers> multiply(Rewrite& r, ProductForm form, std::vector<Product> products) {
  const bool is_sparse = !products[0].present.empty();
  const bool are_halves = form.c_type == "f16";
  // Sums of .f16 are rounded once, at the end, unless the hardware's own instructions take them.
  const bool keeps_halves = form.d_type == "f16" && form.a_type == "f16" && !is_sparse &&
                            largest_piece(r, form).has_value();
  if (are_halves && !keeps_halves) form.c_type = "f32";
  const bool can_widen = is_one_of(form.a_type, kByteFloats) || element_bits(form.a_type) == 4;
  if (can_widen && (is_sparse || form.is_of_kind || !largest_piece(r, form)))
    widen_factors(r, form, products);

  std::vector<Registers> results;
  for (Product& product : products) {
    results.push_back(product.c);
    product.c = start_sums(r, form, product.c, are_halves);
  }
  accumulate(r, form, products);
  for (size_t at = 0; at < products.size(); ++at)
    results[at] = finish_sums(r, form, results[at], products[at].c);
  return results;
}

}  // namespace anysm::ptx::rules
