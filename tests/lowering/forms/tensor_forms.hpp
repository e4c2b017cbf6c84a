#pragma once

#include <string>
#include <vector>

// Every product that the rules replace. A kernel is one warp, which multiplies one A with two Bs,
// so that it has a run. Its block has 8 KB of the inputs, of the results and of the memory.
namespace anysm::test {

inline constexpr size_t kOffsetOfB = 2048;
inline constexpr size_t kOffsetOfC = 4096;
/// From the first B, C or D to the second.
inline constexpr size_t kMatrixBytes = 1024;

struct TensorForm {
  /// `mma` and `mma.sp` get each lane's registers from consecutive bytes, and the metadata from the
  /// lane's word of the memory. `wmma` loads matrices; its C and D are by rows.
  std::string opcode;
  int m;
  int n;
  int k;
  std::string d_type;
  std::string a_type;
  std::string b_type;
  std::string c_type;
  std::string options{};  // ".satfinite", ".rz", ".and", ".kind::f8f6f4"
  std::string a_order = "row";
  std::string b_order = "col";
  int selector = 0;
  /// How often the kernel multiplies and stores, as if a loop were unrolled.
  int repeats = 1;
  /// Of `.block_scale`: how many there are along k, and their type. A lane's word of the memory has
  /// those of A, and the word 32 further on those of B.
  int blocks = 0;
  std::string scale_type{};

  bool is_sparse() const { return opcode.starts_with("mma.sp"); }
  /// Volta's four products in one.
  bool has_quad_pairs() const { return opcode == "mma" && m == 8 && a_type == "f16"; }
  bool needs_blackwell() const { return options.starts_with(".kind"); }
  /// What an element takes in a register.
  int bits_of(const std::string& type) const;
  /// The first byte that holds a scale.
  int scale_byte() const { return selector * blocks % 4; }
  std::string mnemonic() const;
  /// How many elements a lane has of each; for `wmma`, a 32nd of the matrix.
  int a_elements() const { return m * k * (has_quad_pairs() ? 4 : 1) / (is_sparse() ? 64 : 32); }
  int b_elements() const { return k * n * (has_quad_pairs() ? 4 : 1) / 32; }
  int c_elements() const { return m * n * (has_quad_pairs() ? 4 : 1) / 32; }
};

const std::vector<TensorForm>& tensor_forms();
/// Its kernels `form0`, `form1`, ... take (inputs, results, memory).
std::string module_of(const std::vector<TensorForm>& forms, const std::string& target);

}  // namespace anysm::test
