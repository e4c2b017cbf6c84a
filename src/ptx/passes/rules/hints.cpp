// Spellings and advice that change no result.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

std::string_view older_spelling(std::string_view modifier) {
  if (modifier == "shared::cta") return "shared";
  if (modifier == "param::entry" || modifier == "param::func") return "param";
  return modifier;
}

std::string_view take_cache_hint(Rewrite& r) {
  return r.take_any({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
                     "L1::no_allocate", "L2::evict_normal", "L2::evict_first", "L2::evict_last",
                     "L2::64B", "L2::128B", "L2::256B", "L2::cache_hint"});
}

}  // namespace

bool respell(Rewrite& r) {
  const bool is_barrier = r.opcode() == "bar" || r.opcode() == "barrier";
  std::string modifiers;
  for (const std::string_view modifier : r.instruction().modifiers()) {
    if (!is_barrier || modifier != "cta")
      modifiers += base::format(".{}", older_spelling(modifier));
  }
  if (modifiers == r.take_rest()) return false;
  r.emit("$1$2 $3;", r.opcode(), modifiers, operand_list(r.operands()));
  return true;
}

bool drop_cache_hints(Rewrite& r) {
  if (r.operands().empty() || take_cache_hint(r).empty()) return false;
  while (!take_cache_hint(r).empty()) continue;
  const size_t policies = r.instruction().has("L2::cache_hint") ? 1 : 0;
  // In a prefetch, the hint also names the level.
  r.emit("$1$2$3 $4;", r.opcode(), r.take_rest(), r.opcode() == "prefetch" ? ".L2" : "",
         operand_list(r.operands().first(r.operands().size() - policies)));
  return true;
}

// A goal that cannot make a policy cannot use one either, so the value is never read.
bool drop_cache_control(Rewrite& r) {
  if (r.operands().empty()) return false;
  r.take_rest();
  if (r.opcode() == "createpolicy") r.set_result("b64", r.operands().front(), "0");
  return true;
}

// The ISA allows a sleep to last anything from no time at all to twice what was asked.
bool drop_nanosleep(Rewrite& r) { return r.take("u32") && r.operands().size() == 1; }

// A GPU without this instruction starts no grid before the previous one has ended.
bool drop_grid_dependency(Rewrite& r) {
  return !r.take_any({"launch_dependents", "wait"}).empty() && r.operands().empty();
}

}  // namespace anysm::ptx::rules
