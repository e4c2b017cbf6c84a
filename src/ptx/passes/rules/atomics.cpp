// Atomics as compare-and-swap loops. Some lane succeeds in every round, so the loops end even where
// the lanes of a warp cannot wait for each other. They compare bits, so a NaN ends them too.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

// Takes the modifiers that all atomics have, and sets $space, $order and $at, the address.
std::optional<Pointer> take_atomic_location(Rewrite& r, size_t value_count) {
  const size_t address = r.opcode() == "atom" ? 1 : 0;
  if (r.operands().size() != address + 1 + value_count) return std::nullopt;
  const std::string space = r.take_option({"global", "shared"});
  const std::string order = r.take_option({"relaxed", "acquire", "release", "acq_rel"});
  r.let("space", space);
  r.let("order", order + r.take_option({"cta", "gpu", "sys"}));
  auto pointer = load_pointer(r, r.operands()[address], space);
  if (pointer) r.let("at", pointer->name);
  return pointer;
}

std::string_view atomic_result(const Rewrite& r) {
  return r.opcode() == "atom" ? r.operands().front().text : "_";
}

// Replaces the value at $at, and returns the old one. `update` computes $new from $old.
std::string swap_loop(Rewrite& r, int bits, std::string_view update) {
  const char kind = bits == 16 ? 'h' : bits == 32 ? 'r' : 'd';
  std::string old = r.fresh(kind);
  r.let("old", old);
  r.let("new", r.fresh(kind));
  r.let("seen", r.fresh(kind));
  r.let("retry", r.fresh('L'));
  r.emit("ld.volatile$space.b$1 $old, [$at]; $retry:", bits);
  r.emit(update);
  r.emit(R"(
    atom$order$space.cas.b$1 $seen, [$at], $old, $new;
    setp.ne.b$1 %p_lost, $seen, $old;
    mov.b$1 $old, $seen;
    @%p_lost bra $retry;)",
         bits);
  return old;
}

// In a twin, whose shared memory may really be global.
bool add_single(Rewrite& r) {
  if (!take_atomic_location(r, 1)) return false;
  r.let("value", r.operands().back());
  r.emit(r.instruction().has("shared") ? "mov.pred %p_shared, 1;"
                                       : "isspacep.shared %p_shared, $at;");
  const std::string old = swap_loop(
      r, 32,
      "@%p_shared add.rn.f32 $new, $old, $value; @!%p_shared add.rn.ftz.f32 $new, $old, $value;");
  r.set_result("b32", atomic_result(r), old);
  return true;
}

// A swap loop for 16 bits, through the word that holds them.
std::optional<std::string> half_word_loop(Rewrite& r, const Pointer& at, std::string_view update) {
  // Before sm_50 a shared atomic is a locked load and store, which would undo a plain store to the
  // other half of the word.
  if (!r.instruction().has("global") && r.goal_sm() < 50) return std::nullopt;
  std::string old = r.fresh('h');
  r.let("old", old);
  r.let("new", r.fresh('h'));
  r.emit(R"(
    cvt.u32.u$1 %r_low_bits, $at;
    and.b32 %r_low_bits, %r_low_bits, 2;
    setp.ne.b32 %p_upper, %r_low_bits, 0;
    selp.b32 %r_extract, 0x32, 0x10, %p_upper;
    selp.b32 %r_insert, 0x5410, 0x3254, %p_upper;
    and.b$1 $at, $at, -4;
    ld.volatile$space.b32 %r_old, [$at];
  %L_retry:
    prmt.b32 %r_part, %r_old, 0, %r_extract;
    cvt.u16.u32 $old, %r_part;)",
         at.bits);
  r.emit(update);
  r.emit(R"(
    cvt.u32.u16 %r_part, $new;
    prmt.b32 %r_new, %r_old, %r_part, %r_insert;
    atom$order$space.cas.b32 %r_seen, [$at], %r_old, %r_new;
    setp.ne.b32 %p_lost, %r_seen, %r_old;
    mov.b32 %r_old, %r_seen;
    @%p_lost bra %L_retry;)");
  return old;
}

// One 32-bit piece of a vector atomic. Returns the old value.
std::string update_word(Rewrite& r, std::string_view operation, std::string_view type,
                        std::string_view operand) {
  r.let("value", operand);
  if (operation != "add") {
    return swap_loop(r, 32, base::format("{}.{} $new, $old, $value;", operation, type));
  }
  const std::string_view noftz = type == "f32" ? "" : ".noftz";
  if (r.opcode() == "red") {
    r.emit("red$order$space.add$1.$2 [$at], $value;", noftz, type);
    return {};
  }
  std::string old = r.fresh('r');
  r.emit("atom$order$space.add$1.$2 $3, [$at], $value;", noftz, type, old);
  return old;
}

// In global memory, the hardware passes a NaN on as it is, the operand's first.
std::string add_double(Rewrite& r) {
  const Instruction& atomic = r.instruction();
  if (atomic.has("shared")) return swap_loop(r, 64, "add.rn.f64 $new, $old, $value;");
  r.emit(atomic.has("global") ? "mov.pred %p_global, 1;" : "isspacep.global %p_global, $at;");
  r.emit(R"(
    mov.f64 %d_value, $value;
    setp.nan.and.f64 %p_new_nan, %d_value, %d_value, %p_global;)");
  return swap_loop(r, 64, R"(
    add.rn.f64 $new, $old, %d_value;
    setp.nan.and.f64 %p_old_nan, $old, $old, %p_global;
    selp.b64 $new, $old, $new, %p_old_nan;
    selp.b64 $new, %d_value, $new, %p_new_nan;)");
}

}  // namespace

// The ISA makes each element atomic, not the vector.
bool lower_vector_atomic(Rewrite& r) {
  const std::string_view vector = r.take_any({"v2", "v4", "v8"});
  const std::string_view operation = r.take_any({"add", "min", "max"});
  const std::string_view type = r.take_any({"f32", "f16", "bf16", "f16x2", "bf16x2"});
  if (vector.empty() || operation.empty() || type.empty()) return false;
  if (type == "f32" ? operation != "add" : !r.take("noftz")) return false;
  const auto at = take_atomic_location(r, 1);
  if (!at) return false;
  const size_t count = vector.back() - '0';
  const auto values = vector_elements(r.operands().back());
  const auto results = atomic_result(r) == "_" ? std::vector<std::string>(count, "_")
                                               : vector_elements(r.operands().front());
  if (values.size() != count || results.size() != count) return false;

  const bool in_pairs = type.ends_with("16");
  std::vector<std::string> old_words;
  for (size_t i = 0; i < count; i += in_pairs ? 2 : 1) {
    const std::string word = in_pairs ? r.fresh('r') : values[i];
    if (in_pairs) r.emit("mov.b32 $1, {$2, $3};", word, values[i], values[i + 1]);
    if (i != 0) r.emit("add.s$1 $at, $at, 4;", at->bits);
    old_words.push_back(
        update_word(r, operation, base::format("{}{}", type, in_pairs ? "x2" : ""), word));
  }
  for (size_t i = 0; i < count; ++i) {
    if (results[i] == "_") continue;
    if (in_pairs) {
      r.emit("mov.b32 {%h_even, %h_odd}, $1;", old_words[i / 2]);
      r.emit(i % 2 == 0 ? "mov.b16 $1, %h_even;" : "mov.b16 $1, %h_odd;", results[i]);
    } else {
      r.set_result("b32", results[i], old_words[i]);
    }
  }
  return true;
}

bool lower_atomic_add(Rewrite& r) {
  if (!r.instruction().has("global") && !r.goal_has("atom.add.f32") && r.take("f32"))
    return r.take("add") && add_single(r);
  const std::string_view type = r.take_any({"f64", "f16", "bf16", "f16x2", "bf16x2"});
  if (type.empty() || !r.take("add") || (type != "f64" && !r.take("noftz"))) return false;
  const auto at = take_atomic_location(r, 1);
  if (!at) return false;
  const int bits = type == "f64" ? 64 : type.ends_with("x2") ? 32 : 16;
  r.let("value", r.operands().back());
  const std::string add = base::format("add.rn.{} $new, $old, $value;", type);
  std::optional<std::string> old;
  if (bits == 64) {
    old = add_double(r);
  } else if (bits == 32 || r.goal_has("atom.cas.b16")) {
    old = swap_loop(r, bits, add);
  } else {
    old = half_word_loop(r, *at, add);
  }
  if (old) r.set_result(base::format("b{}", bits), atomic_result(r), *old);
  return old.has_value();
}

// A mismatch swaps the word for itself, which orders memory as the failed instruction would.
bool lower_short_cas(Rewrite& r) {
  if (!r.take("cas") || !r.take("b16") || !r.name_operands({"d", "a", "expected", "value"})) {
    return false;
  }
  const auto at = take_atomic_location(r, 2);
  if (!at) return false;
  const auto old = half_word_loop(r, *at, R"(
    setp.eq.b16 %p_matches, $old, $expected;
    selp.b16 $new, $value, $old, %p_matches;)");
  if (old) r.set_result("b16", atomic_result(r), *old);
  return old.has_value();
}

}  // namespace anysm::ptx::rules
