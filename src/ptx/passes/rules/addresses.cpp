// Addresses that older GPUs do not have.

#include "ptx/index/characters.hpp"
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"
#include "ptx/passes/supports.hpp"

namespace anysm::ptx::rules {

bool lower_parameter_address(Rewrite& r) {
  if (!r.is_in_kernel() || r.take_any({"param", "param::entry"}).empty()) return false;
  if (!r.take("u64") || !r.name_operands({"d", "a"})) return false;
  r.rely_on(parameter_copy, {kParameterShift, Name::local, Space::reg, "b64", 1});
  r.emit("mov.u64 %d_at, $a; add.s64 $d, %d_at, $1;", kParameterShift);
  return true;
}

bool lower_reserved_memory(Rewrite& r) {
  constexpr std::string_view kPrefix = "%reserved_smem_offset_";
  constexpr uint64_t kSecondPart = kReservedSharedBytes - 288;
  if (r.take_any({"u32", "b32", "s32"}).empty() || !r.name_operands({"d", "a"})) return false;
  if (!r.operands()[1].text.starts_with(kPrefix)) return false;
  const std::string_view part = r.operands()[1].text.substr(kPrefix.size());
  r.rely_on(reserved_shared_memory, {kReservedMemory, Name::symbol, Space::shared, "b8"});
  if (part == "cap") {
    r.emit("mov.u32 $d, $1;", kReservedSharedBytes);
  } else {
    r.emit("mov.u32 %r_start, $1; add.u32 $d, %r_start, $2;", kReservedMemory,
           part == "1"     ? kSecondPart
           : part == "end" ? kReservedSharedBytes
                           : 0);
  }
  return is_one_of(part, "begin 0 1 end cap");
}

// Without clusters, the shared memory of the cluster is that of the block.
bool lower_cluster_space_test(Rewrite& r) {
  if (!r.take("shared::cluster") || !r.name_operands({"p", "a"})) return false;
  r.emit("isspacep.shared $p, $a;");
  return true;
}

}  // namespace anysm::ptx::rules
