// The passes that give a function what its rules have asked for: a copy of the kernel's parameters
// that has a generic address, and a stand-in for the shared memory that newer drivers reserve.
#include "ptx/passes/supports.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "ptx/passes/passes.hpp"

namespace anysm::ptx {
namespace {

// From the first parameter whose address is taken to the last.
std::vector<Declared> parameters_to_copy(const Function& kernel) {
  std::set<std::string_view> named;
  for (const Statement& statement : kernel.statements()) {
    const Instruction& instruction = statement.instruction;
    if (statement.kind != Statement::operation || !instruction.is("mov cvta") ||
        instruction.operands.size() != 2)
      continue;
    for (const Name* name : instruction.operands[1].names) named.insert(name->text);
  }
  std::vector<Declared> parameters = kernel.signature().parameters;
  const auto is_named = [&](const Declared& parameter) { return named.contains(parameter.name); };
  parameters.erase(std::find_if(parameters.rbegin(), parameters.rend(), is_named).base(),
                   parameters.end());
  parameters.erase(parameters.begin(),
                   std::find_if(parameters.begin(), parameters.end(), is_named));
  return parameters;
}

// The copies keep their distances, so that one shift serves whichever of them an address is in.
std::string copy_of_parameters(const Function& kernel) {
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

}  // namespace

void copy_parameters(Fitting& fitting) {
  if ((fitting.supports & parameter_copy) == 0) return;
  Function& kernel = fitting.code.function;
  kernel.edit(std::array{Edit{Edit::body_start, 0, copy_of_parameters(kernel)}});
}

// It is weak, so that linked modules share it as they would the driver's.
void reserve_shared_memory(Fitting& fitting) {
  if ((fitting.supports & reserved_shared_memory) == 0) return;
  fitting.report.declarations.insert(
      base::format(".weak .shared .align 16 .b8 {}[{}];", kReservedMemory, kReservedSharedBytes));
  fitting.report.launch.added_shared_bytes = kReservedSharedBytes;
}

}  // namespace anysm::ptx
