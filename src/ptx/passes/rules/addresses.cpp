// Addresses that older GPUs do not have.
#include "ptx/passes/rules/addresses.hpp"

#include <algorithm>
#include <set>

#include "ptx/index/characters.hpp"
#include "ptx/index/declaration.hpp"
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx {
namespace {

constexpr std::string_view kReservedMemory = "anysm_reserved_shared";
// What to add to a parameter's address to get the generic one of its copy.
constexpr std::string_view kParameterShift = "%anysm_shift";

// From the first parameter whose address is taken to the last.
std::vector<Declared> parameters_to_copy(const Code& kernel) {
  std::set<std::string_view> named;
  for (const Statement& statement : kernel.statements()) {
    if (statement.kind != Statement::instruction) continue;
    const Instruction instruction = parse_instruction(statement.text);
    if (is_one_of(instruction.opcode, "mov cvta") && instruction.operands.size() == 2)
      for_each_name(instruction.operands[1], [&](std::string_view name) { named.insert(name); });
  }
  Lexer lexer = kernel.lexer(kernel.statements()[0]);
  std::vector<Declared> parameters = read_signature(lexer).parameters;
  const auto is_named = [&](const Declared& parameter) { return named.contains(parameter.name); };
  parameters.erase(std::find_if(parameters.rbegin(), parameters.rend(), is_named).base(),
                   parameters.end());
  parameters.erase(parameters.begin(),
                   std::find_if(parameters.begin(), parameters.end(), is_named));
  return parameters;
}

}  // namespace

// The copies keep their distances, so that one shift serves whichever of them an address is in.
std::string copy_of_parameters(const Code& kernel) {
  constexpr uint64_t kMostParameterBytes = 32768;  // more are refused
  const std::vector<Declared> parameters = parameters_to_copy(kernel);
  uint64_t alignment = 8;
  uint64_t bytes = 0;
  std::string copies;
  for (const Declared& parameter : parameters) {
    const uint64_t own_alignment = std::max<uint64_t>(parameter.alignment, parameter.element_size);
    const uint64_t width = own_alignment % 4 == 0 && parameter.size() % 4 == 0 ? 4 : 1;
    alignment = std::max(alignment, own_alignment);
    bytes += own_alignment + parameter.size();
    if (bytes > kMostParameterBytes) break;
    copies += base::format("mov.u64 %anysm_at, {}; add.s64 %anysm_at, %anysm_at, {}; ",
                           parameter.name, kParameterShift);
    for (uint64_t at = 0; at < parameter.size(); at += width) {
      copies += base::format(
          "ld.param.u{0} %anysm_word, [{1}+{2}]; st.local.u{0} [%anysm_at+{2}], %anysm_word; ",
          8 * width, parameter.name, at);
    }
  }
  return base::format(
      ".local .align {0} .b8 anysm_parameters[{1}]; .reg .b64 {2}, %anysm_at; "
      ".reg .b32 %anysm_word; mov.u64 %anysm_at, {3}; and.b64 %anysm_at, %anysm_at, -{0}; "
      "mov.u64 {2}, anysm_parameters; sub.s64 {2}, {2}, %anysm_at; {4}"
      "cvta.local.u64 %anysm_at, anysm_parameters; add.s64 {2}, {2}, %anysm_at; "
      "mov.u64 %anysm_at, anysm_parameters; sub.s64 {2}, {2}, %anysm_at; ",
      alignment, bytes + alignment, kParameterShift, parameters.empty() ? "0" : parameters[0].name,
      copies);
}

// It is weak, so that linked modules share it as they would the driver's.
std::string reserved_memory_declaration() {
  return base::format(".weak .shared .align 16 .b8 {}[{}]; ", kReservedMemory,
                      kReservedSharedBytes);
}

namespace rules {

bool lower_parameter_address(Rewrite& r) {
  if (!r.is_in_kernel() || r.take_any({"param", "param::entry"}).empty()) return false;
  if (!r.take("u64") || !r.name_operands({"d", "a"})) return false;
  r.emit("mov.u64 %d_at, $a; add.s64 $d, %d_at, $1;", kParameterShift);
  return true;
}

bool lower_reserved_memory(Rewrite& r) {
  constexpr std::string_view kPrefix = "%reserved_smem_offset_";
  constexpr uint64_t kSecondPart = kReservedSharedBytes - 288;
  if (r.take_any({"u32", "b32", "s32"}).empty() || !r.name_operands({"d", "a"})) return false;
  if (!r.operands()[1].starts_with(kPrefix)) return false;
  const std::string_view part = r.operands()[1].substr(kPrefix.size());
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

}  // namespace rules
}  // namespace anysm::ptx
