#include "ptx/passes/rules/shared_stores.hpp"

#include <algorithm>

#include "ptx/index/characters.hpp"
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx {
namespace {

// Of one element; 0 if the instruction names no type that can be stored atomically.
int stored_bits(std::string_view type) {
  if (is_one_of(type, "b8 u8 s8")) return 8;
  if (is_one_of(type, "b16 u16 s16")) return 16;
  if (is_one_of(type, "b32 u32 s32 f32")) return 32;
  return is_one_of(type, "b64 u64 s64 f64") ? 64 : 0;
}

}  // namespace

bool may_store_to_shared(const Instruction& instruction) {
  return instruction.is("st") &&
         std::ranges::none_of(instruction.modifiers(), [](std::string_view modifier) {
           return is_one_of(modifier, "global local param param::func");
         });
}

bool is_narrow_shared_store(const Instruction& instruction) {
  if (!may_store_to_shared(instruction)) return false;
  const int count = instruction.has("v4") ? 4 : instruction.has("v2") ? 2 : 1;
  return std::ranges::any_of(instruction.modifiers(), [&](std::string_view modifier) {
    return stored_bits(modifier) != 0 && stored_bits(modifier) * count < 32;
  });
}

namespace rules {
namespace {

// A store's source may be a constant, or a register that is wider than its type.
std::string value_to_store(Rewrite& r, std::string_view source, std::string_view type) {
  const int bits = std::max(stored_bits(type), 32);
  const int given = r.register_bits(source);
  std::string value = r.fresh(bits == 64 ? 'd' : 'r');
  if (given == 0) {
    r.emit("mov.$1$2 $3, $4;", type.front() == 'f' ? 'f' : 'b', bits, value, source);
  } else if (given == 8) {
    r.emit("cvt.u32.u8 $1, $2;", value, source);
  } else {
    const std::string raw = r.fresh(given == 16 ? 'h' : given == 32 ? 'r' : 'd');
    r.emit("mov.b$1 $2, $3; cvt.u$4.u$1 $5, $2;", given, raw, source, bits, value);
  }
  return value;
}

// At the shared address in %r_at.
void exchange(Rewrite& r, int bits, const std::string& value) {
  if (bits >= 32) return r.emit("atom.shared.exch.b$1 $2, [%r_at], $2;", bits, value);
  r.emit(R"(
    and.b32 %r_word, %r_at, -4;
    and.b32 %r_shift, %r_at, 3;
    shl.b32 %r_shift, %r_shift, 3;
    ld.volatile.shared.b32 %r_old, [%r_word];
  $1:
    bfi.b32 %r_new, $2, %r_old, %r_shift, $3;
    atom.shared.cas.b32 %r_seen, [%r_word], %r_old, %r_new;
    setp.ne.b32 %p_lost, %r_seen, %r_old;
    mov.b32 %r_old, %r_seen;
    @%p_lost bra $1;)",
         r.fresh('L'), value, bits);
}

}  // namespace

bool store_atomically(Rewrite& r, std::string_view otherwise) {
  if (r.operands().size() != 2) return false;
  const std::string space = r.take_option({"shared"});
  const std::string vector = r.take_option({"v2", "v4"});
  const std::string_view type = r.take_any({"b8", "u8", "s8", "b16", "u16", "s16", "b32", "u32",
                                            "s32", "f32", "b64", "u64", "s64", "f64"});
  const std::vector<std::string> sources =
      vector.empty() ? std::vector{std::string(r.operands()[1])} : vector_elements(r.operands()[1]);
  const auto at = load_pointer(r, r.operands()[0], space);
  if (type.empty() || sources.empty() || !at) return false;
  if (space.empty()) {
    r.emit(R"(
      isspacep.shared %p_shared, $1;
      @!%p_shared st$2$3.$4 [$1], $5;
      @!%p_shared bra %L_stored;
      cvta.to.shared.u$6 $1, $1;)",
           at->name, otherwise, vector, type, r.operands()[1], at->bits);
  }
  r.emit("cvt.u32.u$1 %r_at, $2;", at->bits, at->name);
  for (const std::string& source : sources) {
    if (&source != sources.data()) r.emit("add.s32 %r_at, %r_at, $1;", stored_bits(type) / 8);
    exchange(r, stored_bits(type), value_to_store(r, source, type));
  }
  if (space.empty()) r.emit("%L_stored:");
  return true;
}

bool lower_narrow_store(Rewrite& r) {
  if (r.goal_has("atom.cas.b16") || !is_narrow_shared_store(r.instruction())) return false;
  r.take_any({"wb", "cg", "cs", "wt"});
  return store_atomically(r, r.take_option({"volatile"}));
}

}  // namespace rules
}  // namespace anysm::ptx
