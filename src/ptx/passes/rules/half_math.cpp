// Arithmetic on .f16 and .bf16, done in .f32.
#include "ptx/passes/rules/narrow_floats.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

size_t source_count(std::string_view opcode) {
  if (opcode == "fma") return 3;
  return opcode == "neg" || opcode == "abs" || opcode == "tanh" || opcode == "ex2" ? 1 : 2;
}

bool has_its_sources(const Rewrite& r) {
  return r.operands().size() == 1 + source_count(r.opcode());
}

// All sources as .f32, separated by commas.
std::string widen_sources(Rewrite& r, std::string_view type, bool flush) {
  std::vector<std::string> singles;
  for (size_t i = 1; i < r.operands().size(); ++i) {
    singles.push_back(widen_half(r, type, r.operands()[i], flush));
    if (r.instruction().has("xorsign")) {  // it reads the sign of a NaN, which widening may lose
      r.emit("mov.b32 %r_sign, {0, $2}; copysign.f32 $1, %r_sign, $1;", singles.back(),
             r.operands()[i]);
    }
  }
  return base::join(singles, ", ");
}

}  // namespace

// sm_80 has fma.bf16 but no add, sub or mul. Adding -0 changes no product, not even its sign.
bool lower_bf16_to_fma(Rewrite& r) {
  const std::string_view type = r.take_any({"bf16", "bf16x2"});
  if (type.empty() || !r.goal_has("fma.rn.bf16") || !r.name_operands({"d", "a", "b"})) return false;
  r.take("rn");
  const bool is_pair = type == "bf16x2";
  const uint32_t constant = r.opcode() == "add" ? 0x3f80 : r.opcode() == "sub" ? 0xbf80 : 0x8000;
  r.let("constant", r.fresh(is_pair ? 'r' : 'h'));
  r.emit("mov.b$1 $constant, $2;", is_pair ? 32 : 16, is_pair ? constant * 0x10001 : constant);
  r.emit(
      r.opcode() == "mul" ? "fma.rn.$1 $d, $a, $b, $constant;" : "fma.rn.$1 $d, $b, $constant, $a;",
      type);
  return true;
}

bool split_packed(Rewrite& r) {
  const std::string_view type = r.take_any({"f16x2", "bf16x2", "u16x2", "s16x2", "f32x2"});
  if (type.empty() || !has_its_sources(r)) return false;
  // ISA 9.2 has saturating integer pairs, and 9.4 mixes types. Neither has a form for one element.
  const bool is_integer = type == "u16x2" || type == "s16x2";
  if ((is_integer && r.take("sat")) || !r.take_any({"f16x2", "bf16x2", "f32x2"}).empty())
    return false;
  const bool is_wide = type == "f32x2";
  std::string low_sources;
  std::string high_sources;
  for (size_t i = 1; i < r.operands().size(); ++i) {
    const auto halves = unpack_halves(r, type, r.operands()[i]);
    low_sources += ", " + halves[0];
    high_sources += ", " + halves[1];
  }
  r.let("low", r.fresh(is_wide ? 'r' : 'h'));
  r.let("high", r.fresh(is_wide ? 'r' : 'h'));
  r.emit("$1 $low$2; $1 $high$3;",
         base::format("{}{}.{}", r.opcode(), r.take_rest(), element_type(type)), low_sources,
         high_sources);
  r.emit("mov.b$1 $2, {$low, $high};", is_wide ? 64 : 32, r.operands()[0]);
  return true;
}

// An .f32 has more than twice the digits of either format, so rounding a sum or a product twice
// does no harm. That does not hold for fma.
bool lower_half_arithmetic(Rewrite& r) {
  const std::string_view type = r.take_any({"f16", "bf16"});
  if (type.empty() || !has_its_sources(r)) return false;
  r.take("rn");
  const bool flush = type == "f16" && r.take("ftz");
  const std::string sources = widen_sources(r, type, flush);
  const bool is_fma = r.opcode() == "fma";
  const std::string single = is_fma ? round_to_odd(r, "fma", "f32", sources) : r.fresh('r');
  if (!is_fma) r.emit("$1.rn.f32 $2, $3;", r.opcode(), single, sources);
  if (flush) flush_for_f16(r, single);
  r.emit("cvt.rn$1.$2.f32 $3, $4;", r.take_option({"sat", "relu"}), type, r.operands()[0], single);
  return true;
}

bool lower_half_function(Rewrite& r) {
  const std::string_view type = r.take_any({"f16", "bf16"});
  if (type.empty() || !has_its_sources(r)) return false;
  // A subnormal .bf16 is a subnormal .f32, so its .ftz is passed on with the other modifiers.
  const std::string sources = widen_sources(r, type, type == "f16" && r.take("ftz"));
  r.emit("$1$2.f32 %r_result, $3;", r.opcode(), r.take_rest(), sources);
  r.emit("cvt.rn.$1.f32 $2, %r_result;", type, r.operands()[0]);
  return true;
}

}  // namespace anysm::ptx::rules
