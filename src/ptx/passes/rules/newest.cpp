// Forms of ISA 9.1 and later that NVIDIA's compilers write for plain source, on any GPU.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {

// No other thread sees local memory, and earlier compilers wrote the plain access.
bool drop_local_volatile(Rewrite& r) {
  if (!r.instruction().has("local") || !r.take("volatile")) return false;
  r.emit("$1$2 $3;", r.opcode(), r.take_rest(), operand_list(r.operands()));
  return true;
}

// Taking the whole cycles off is exact. Adding zero to their count keeps the sign of an angle of
// -0.
bool lower_angle_in_cycles(Rewrite& r) {
  if (!r.take("approx") || !r.take("2pi") || !r.take("ftz") || !r.take("f32") ||
      !r.name_operands({"d", "a"})) {
    return false;
  }
  r.emit(
      "cvt.rni.ftz.f32.f32 %r_whole, $a; add.rn.f32 %r_whole, %r_whole, 0f00000000;"
      "sub.rn.ftz.f32 %r_angle, $a, %r_whole; mul.rn.f32 %r_angle, %r_angle, 0f40C90FDB;"
      "$1.approx.ftz.f32 $d, %r_angle;",
      r.opcode());
  return true;
}

}  // namespace anysm::ptx::rules
