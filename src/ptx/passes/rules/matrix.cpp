// Moving 8x8 matrices of 16-bit elements. Lane 8m+i names row i of matrix m in memory. In
// registers, lane 4i+j holds columns 2j and 2j+1 of row i.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

// Takes what the three instructions share, and sets %r_row and %r_column for this lane.
bool begin_matrix(Rewrite& r) {
  r.emit(R"(
    mov.u32 %r_lane, %laneid;
    shr.u32 %r_row, %r_lane, 2;
    and.b32 %r_column, %r_lane, 3;
    shl.b32 %r_column, %r_column, 1;)");
  return r.take("sync") && r.take("aligned") && r.take("m8n8") && r.take("b16") &&
         r.operands().size() == 2;
}

// Sets %r_rows to the shared address that this lane supplies. Returns the registers, one a matrix.
std::vector<std::string> begin_matrix_access(Rewrite& r, size_t address_operand) {
  const std::string_view count = r.take_any({"x1", "x2", "x4"});
  if (count.empty() || !begin_matrix(r)) return {};
  const std::string space = r.take_option({"shared"});
  const auto rows = load_pointer(r, r.operands()[address_operand], space);
  const Operand& data = r.operands()[1 - address_operand];
  auto registers = vector_elements(data);
  if (count != "x1" && r.register_bits(data) != 0) {  // a register declared as a vector
    for (int i = 0; i < count.back() - '0'; ++i) registers.push_back(r.fresh('r'));
  }
  if (!rows || base::format("x{}", registers.size()) != count) return {};
  if (space.empty()) r.emit("cvta.to.shared.u$1 $2, $2;", rows->bits, rows->name);
  r.emit("cvt.u32.u$1 %r_rows, $2;", rows->bits, rows->name);
  return registers;
}

// A register declared as a vector is moved whole: the 580 driver crashed on loads into its parts.
void move_vector(Rewrite& r, const char* code, std::string_view data,
                 const std::vector<std::string>& registers) {
  if (registers.size() > 1 && !data.starts_with('{'))
    r.emit(code, registers.size(), data, base::join(registers, ", "));
}

// Sets %r_at to the address of the first or second of this lane's elements of a matrix.
void locate_element(Rewrite& r, size_t matrix, bool is_transposed, size_t element) {
  r.emit(is_transposed ? "add.s32 %r_source, %r_column, $1; shl.b32 %r_offset, %r_row, 1;"
                       : "add.s32 %r_source, %r_row, $1; shl.b32 %r_offset, %r_column, 1;",
         8 * matrix + element);
  r.emit(R"(
    shfl.sync.idx.b32 %r_at, %r_rows, %r_source, 31, -1;
    add.s32 %r_at, %r_at, %r_offset;)");
}

}  // namespace

// Turing needs a valid address in every lane, so the unused lanes repeat those of the used ones.
bool repeat_ldmatrix_addresses(Rewrite& r) {
  if (!r.goal_has("ldmatrix.sync.aligned.m8n8.x1.b16")) return false;
  const std::string transposed = r.take_option({"trans"});
  const size_t count = begin_matrix_access(r, 1).size();
  if (count == 0) return false;
  r.emit(R"(
    and.b32 %r_source, %r_lane, $1;
    shfl.sync.idx.b32 %r_at, %r_rows, %r_source, 31, -1;
    ldmatrix.sync.aligned.m8n8.x$2$3.shared.b16 $4, [%r_at];)",
         8 * count - 1, count, transposed, r.operands()[0]);
  return true;
}

bool lower_ldmatrix(Rewrite& r) {
  const bool is_wanted_transposed = r.take("trans");
  const bool is_transposed =
      is_wanted_transposed && !r.goal_has("movmatrix.sync.aligned.m8n8.trans.b16");
  const auto registers = begin_matrix_access(r, 1);
  hold_warp_together(r);
  for (size_t matrix = 0; matrix < registers.size(); ++matrix) {
    if (registers[matrix] == "_") continue;
    locate_element(r, matrix, is_transposed, 0);
    if (is_transposed) {
      r.emit("ld.shared.b16 %h_first, [%r_at];");
      locate_element(r, matrix, is_transposed, 1);
      r.emit("ld.shared.b16 %h_second, [%r_at]; mov.b32 $1, {%h_first, %h_second};",
             registers[matrix]);
    } else {
      r.emit("ld.shared.b32 $1, [%r_at];", registers[matrix]);
      if (is_wanted_transposed)
        r.emit("movmatrix.sync.aligned.m8n8.trans.b16 $1, $1;", registers[matrix]);
    }
  }
  if (!registers.empty()) move_vector(r, "mov.v$1.b32 $2, {$3};", r.operands()[0], registers);
  hold_warp_together(r);
  return !registers.empty();
}

bool lower_stmatrix(Rewrite& r) {
  const bool is_transposed = r.take("trans");
  const auto registers = begin_matrix_access(r, 0);
  if (!registers.empty()) move_vector(r, "mov.v$1.b32 {$3}, $2;", r.operands()[1], registers);
  hold_warp_together(r);
  for (size_t matrix = 0; matrix < registers.size(); ++matrix) {
    r.emit("mov.b32 %r_pair, $1;", registers[matrix]);
    locate_element(r, matrix, is_transposed, 0);
    if (is_transposed) {
      r.emit("mov.b32 {%h_first, %h_second}, %r_pair; st.shared.b16 [%r_at], %h_first;");
      locate_element(r, matrix, is_transposed, 1);
      r.emit("st.shared.b16 [%r_at], %h_second;");
    } else {
      r.emit("st.shared.b32 [%r_at], %r_pair;");
    }
  }
  hold_warp_together(r);
  return !registers.empty();
}

bool lower_movmatrix(Rewrite& r) {
  if (!begin_matrix(r) || !r.take("trans") || !r.name_operands({"d", "a"})) return false;
  r.emit(R"(
    mov.b32 %r_pair, $a;
    shr.u32 %r_source, %r_row, 1;
    mad.lo.s32 %r_source, %r_column, 4, %r_source;
    shfl.sync.idx.b32 %r_first, %r_pair, %r_source, 31, -1;
    add.s32 %r_source, %r_source, 4;
    shfl.sync.idx.b32 %r_second, %r_pair, %r_source, 31, -1;
    and.b32 %r_odd, %r_row, 1;
    mad.lo.s32 %r_bytes, %r_odd, 0x2222, 0x5410;
    prmt.b32 $d, %r_first, %r_second, %r_bytes;)");
  return true;
}

}  // namespace anysm::ptx::rules
