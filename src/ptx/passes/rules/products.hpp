#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/passes/rules/rewrite.hpp"

// Matrix products in the layout of `mma`, to which every tensor instruction is reduced.
//
// With g = lane / 4 and t = lane % 4, and a word being a register's worth of elements:
//   a[halves * step + half]   row g + 8 * half; word t of that step's four words along k
//   b[step]                   column g; the same word along k
//   c[2 * half + i]           row g + 8 * half, column 2 * t + i; .f16 has both columns in c[half]
namespace anysm::ptx::rules {

using Registers = std::vector<std::string>;

/// What the products of one run have in common.
struct ProductForm {
  std::string_view d_type;
  std::string_view a_type;
  std::string_view b_type;
  std::string_view c_type;
  size_t halves = 2;  // of 8 rows each
  size_t steps = 1;
  bool saturates = false;
  std::string rounding{};        // of .f64, with its dot
  std::string_view operation{};  // of .b1: "and" or "xor"
  /// It has Blackwell's `.kind`. Ada's FP8 products keep too few bits of a sum to stand in for
  /// that.
  bool is_of_kind = false;
};

/// d = a * b + c. All are registers of the rule's own.
struct Product {
  Registers a;
  Registers b;
  Registers c;
  /// Of a sparse product: like `a`, with all bits set in the elements that take part.
  Registers present{};
};

/// 0 for a type that no rule multiplies. FP4 and FP6 have a byte each.
int element_bits(std::string_view type);
/// Takes the four types, in the order of `mma`, and the modifiers that go with them. False unless
/// they make a product that can be lowered.
bool take_product_types(Rewrite& r, ProductForm& form);

/// Copies operands into registers of the rule's own. The same operand gives the same register, so
/// that the products of a run share the work on it.
class OperandCopies {
 public:
  explicit OperandCopies(Rewrite& r) : r_(r) {}
  /// Of `{x, y}`. None unless it has `count` elements.
  Registers of(const Operand& operand, std::string_view type, size_t count);

 private:
  Rewrite& r_;
  std::map<std::pair<std::string, std::string_view>, std::string> copies_;
};

/// Moves results to the elements of `{x, y}`. False if their numbers differ.
bool set_results(Rewrite& r, const Operand& operand, std::string_view type,
                 const Registers& results);

/// Computes independent products with the best that the goal has. Returns the `d` of each.
std::vector<Registers> multiply(Rewrite& r, ProductForm form, std::vector<Product> products);

/// What `.block_scale` multiplies the factors by.
struct BlockScales {
  std::string_view type;
  size_t blocks = 1;  // along k
  /// Whether the factors are FP4 with two to a byte.
  bool is_packed = false;
};
/// The same as multiply(), with the scales that the operands of the run's instructions name.
std::vector<Registers> multiply_with_scales(Rewrite& r, const ProductForm& form,
                                            const BlockScales& scales,
                                            std::vector<Product> products);

/// Makes each word two of a type that is twice as wide: 4-bit integers become bytes, and floats of
/// a byte become .f16.
void widen_factors(Rewrite& r, ProductForm& form, std::vector<Product>& products);

/// Whether the goal has tensor cores for this form, and the way to use them. The products are added
/// to their `c`, in place.
bool fits_tensor_cores(const Rewrite& r, const ProductForm& form);
void multiply_on_tensor_cores(Rewrite& r, const ProductForm& form,
                              const std::vector<Product>& products);
/// The same for .bf16, on tensor cores for .f16 wherever its values allow.
void multiply_bf16_as_f16(Rewrite& r, const ProductForm& form,
                          const std::vector<Product>& products);

/// Adds the products to their `c`, in place, by shuffles and FMAs in one loop. The accumulators are
/// not .f16, and the factors not FP8.
void multiply_in_loop(Rewrite& r, const ProductForm& form, const std::vector<Product>& products);
/// The same for .f16 factors and .f32 accumulators, by Volta's m8n8k4.
void multiply_on_volta(Rewrite& r, const ProductForm& form, const std::vector<Product>& products);

}  // namespace anysm::ptx::rules
