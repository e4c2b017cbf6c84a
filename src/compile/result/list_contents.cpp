#include "compile/result/list_contents.hpp"

#include <set>

#include "ptx/survey/variables.hpp"
#include "spec/names.hpp"

namespace anysm::compile {
namespace {

KernelInfo kernel_named(std::string_view symbol, size_t group) {
  KernelInfo kernel{std::string(symbol), "", {}, group};
  if (symbol.starts_with("_Z")) kernel.name = spec::name_of_symbol(kernel.symbol);
  return kernel;
}

VariableInfo variable_named(std::string_view symbol, uint64_t size, size_t group) {
  return {std::string(symbol), spec::name_of_symbol(std::string(symbol)), group, true, size};
}

// A compiler's "blur_param_2" says no more than the position does.
std::string_view telling_name(const ptx::Kernel& kernel, const ptx::Parameter& parameter) {
  const bool generated = parameter.name.starts_with(kernel.name) &&
                         parameter.name.substr(kernel.name.size()).starts_with("_param_");
  return generated ? "" : parameter.name;
}

}  // namespace

void list_contents(const cuda::Cubin& cubin, size_t group, BuiltModule& built) {
  for (const cuda::CubinKernel& kernel : cubin.kernels) {
    KernelInfo& info = built.kernels.emplace_back(kernel_named(kernel.name, group));
    for (const cuda::CubinParameter& parameter : kernel.parameters) {
      info.parameters.push_back({"", parameter.offset, parameter.size, 0});
    }
  }
  for (const cuda::CubinVariable& variable : cubin.variables) {
    if (variable.is_user_state)
      built.variables.push_back(variable_named(variable.name, variable.size, group));
  }
}

void list_contents(const ptx::Module& module, size_t group, BuiltModule& built) {
  for (const ptx::Kernel& kernel : module.kernels()) {
    KernelInfo& info = built.kernels.emplace_back(kernel_named(kernel.name, group));
    for (const ptx::Parameter& parameter : kernel.parameters) {
      info.parameters.push_back({std::string(telling_name(kernel, parameter)), 0, parameter.size,
                                 parameter.alignment, parameter.is_float, parameter.is_integer});
    }
  }
  for (const ptx::Variable& variable : module.variables()) {
    if (variable.is_state)
      built.variables.push_back(variable_named(variable.name, variable.size, group));
  }
}

std::vector<KernelOutcome> outcomes_of(const ptx::Module& module, const ptx::Fitted& fitted) {
  std::vector<KernelOutcome> outcomes;
  for (const ptx::Outcome& outcome : fitted.kernels) {
    if (outcome.verdict == ptx::Verdict::as_written) continue;
    outcomes.push_back({std::string(module.kernels()[outcome.kernel].name), outcome.rules,
                        outcome.error, outcome.needs});
  }
  return outcomes;
}

void mark_float_parameters(const ptx::Module& module, BuiltModule& built) {
  for (KernelInfo& kernel : built.kernels) {
    const std::optional<size_t> found = module.find_kernel(kernel.symbol);
    if (!found) continue;
    const std::vector<ptx::Parameter>& declared = module.kernels()[*found].parameters;
    for (size_t i = 0; i < std::min(declared.size(), kernel.parameters.size()); ++i) {
      kernel.parameters[i].is_float = declared[i].is_float;
      kernel.parameters[i].is_integer = declared[i].is_integer;
    }
  }
}

void mark_unused_variables(const ptx::Module& module, const std::vector<ptx::Group>& groups,
                           size_t group, BuiltModule& built) {
  std::set<std::string_view> unused;
  for (const ptx::Variable& variable : module.variables()) {
    if (!variable.is_state) unused.insert(variable.name);  // a cubin cannot tell all of these
  }
  if (!groups.empty() && groups.back().kernels.empty()) {
    for (const size_t variable : groups.back().variables)
      unused.insert(module.variables()[variable].name);
  }
  for (VariableInfo& variable : built.variables) {
    if (variable.group == group && unused.contains(variable.symbol)) variable.is_used = false;
  }
}

void mark_unwritten_variables(const ptx::Module& module, size_t group, BuiltModule& built) {
  const std::set<std::string_view> unwritten = ptx::unwritten_variables(module);
  for (VariableInfo& variable : built.variables) {
    if (variable.group == group && unwritten.contains(variable.symbol)) variable.is_written = false;
  }
}

}  // namespace anysm::compile
