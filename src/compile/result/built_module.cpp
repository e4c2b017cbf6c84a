#include "compile/result/built_module.hpp"

#include <algorithm>
#include <numeric>

#include <unordered_map>
#include "base/strings.hpp"
#include "cuda/binary/cubin.hpp"
#include "cuda/binary/fatbin.hpp"
#include "ptx/index/module.hpp"
#include "spec/names.hpp"

namespace anysm::compile {

const char* verdict_name(Verdict verdict) {
  switch (verdict) {
    case Verdict::lowered:
      return "lowered";
    case Verdict::fallback:
      return "fallback";
    case Verdict::native:
      break;
  }
  return "native";
}

Compiler Compiler::of(const cuda::Tool& tool) {
  return {tool.kind == cuda::ToolKind::nvrtc   ? nvrtc
          : tool.kind == cuda::ToolKind::ptxas ? ptxas
                                               : nvjitlink,
          tool.version};
}

std::string Compiler::text() const {
  return version.major == 0 ? name() : base::format("{} {}", name(), version.text());
}

KernelInfo Binary::with_outcome(KernelInfo kernel) const {
  const auto found = std::ranges::find(outcomes, kernel.symbol, &KernelOutcome::symbol);
  if (found == outcomes.end()) return kernel;
  kernel.rules = found->rules;
  if (!kernel.refusal) kernel.refusal = found->refusal;
  return kernel;
}

ptx::LaunchNeeds Binary::needs_of(const KernelInfo& kernel) const {
  const auto found = std::ranges::find(outcomes, kernel.symbol, &KernelOutcome::symbol);
  return found != outcomes.end() ? found->needs : ptx::LaunchNeeds();
}

std::string Binary::fatbin_entry() const {
  if (kind == Kind::cubin) {
    return cuda::fatbin_entry(cuda::MemberKind::cubin, cuda::cubin_sm(code, "built code"), {},
                              code);
  }
  const ptx::Module module = ptx::Module::parse(code, "fitted PTX");
  return cuda::fatbin_entry(cuda::MemberKind::ptx, module.target(), module.isa(), code,
                            jit.ptxas_options);
}

std::string Binary::wrapped_for_driver() const {
  return jit.ptxas_options.empty() ? "" : cuda::write_fatbin(fatbin_entry());
}

Groups group_range(size_t begin, size_t end) {
  Groups groups(end - begin);
  std::iota(groups.begin(), groups.end(), begin);
  return groups;
}

std::vector<Groups> BuiltModule::batches() const {
  std::vector<Groups> all;
  size_t begin = 0;
  for (const size_t end : split ? split->batch_ends : group_range(1, binaries.size() + 1)) {
    all.push_back(group_range(begin, end));
    begin = end;
  }
  return all;
}

Groups BuiltModule::batch_with(size_t group) const {
  const std::vector<size_t>& ends = split.value().batch_ends;
  const auto end = std::ranges::upper_bound(ends, group);
  return group_range(end == ends.begin() ? 0 : end[-1], *end);
}

std::string describe_rules(const std::set<std::string>& rules) {
  return "slower replacements stand in for " + base::join({rules.begin(), rules.end()}, ", ");
}

void BuiltModule::take_outcomes(std::span<const KernelOutcome> outcomes) {
  std::unordered_map<std::string_view, const KernelOutcome*> by_symbol;
  for (const KernelOutcome& outcome : outcomes) by_symbol[outcome.symbol] = &outcome;
  std::set<std::string> rules;
  bool has_said_so = false;
  for (KernelInfo& kernel : kernels) {
    has_said_so |= !kernel.rules.empty();
    const auto found = by_symbol.find(kernel.symbol);
    if (found == by_symbol.end()) continue;
    kernel.rules = found->second->rules;
    if (!kernel.refusal) kernel.refusal = found->second->refusal;
    rules.insert(kernel.rules.begin(), kernel.rules.end());
  }
  if (rules.empty() || has_said_so) return;
  reason += (reason.empty() ? "" : "; ") + describe_rules(rules);
  verdict = std::max(verdict, Verdict::lowered);
}

const KernelInfo* BuiltModule::find_kernel(std::string_view name) const {
  for (const spec::Instance& instance : instances) {
    if (instance.expression == name) name = instance.symbol;
  }
  std::vector<const KernelInfo*> overloads;
  for (const KernelInfo& kernel : kernels) {
    if (kernel.symbol == name) return &kernel;
    if (!name.empty() && kernel.name == name) overloads.push_back(&kernel);
  }
  if (overloads.size() < 2) return overloads.empty() ? nullptr : overloads[0];
  std::string cause = base::format("several kernels are named '{}':", name);
  for (const KernelInfo* kernel : overloads) {
    cause += base::format("\n  {} is {}", kernel->symbol, spec::demangle(kernel->symbol));
  }
  throw base::Error(ANYSM_ERROR_NOT_FOUND, cause, "look it up by its symbol");
}

std::vector<std::string> BuiltModule::parameter_types(const KernelInfo& kernel) const {
  const auto known = std::ranges::find(kernel_types, kernel.symbol, &spec::KernelType::kernel);
  std::vector<std::string> types = spec::parameter_types(
      known != kernel_types.end() ? known->type : spec::demangle(kernel.symbol));
  if (types.size() == kernel.parameters.size()) return types;
  types.clear();
  for (const KernelParameter& parameter : kernel.parameters)
    types.emplace_back(!parameter.is_float               ? ""
                       : parameter.size == sizeof(float) ? "float"
                                                         : "double");
  return types;
}

const VariableInfo* BuiltModule::find_variable(std::string_view name) const {
  for (const VariableInfo& variable : variables) {
    if (variable.symbol == name || variable.name == name) return &variable;
  }
  return nullptr;
}

const VariableInfo* BuiltModule::first_used_variable() const {
  for (const VariableInfo& variable : variables) {
    if (variable.is_used) return &variable;
  }
  return nullptr;
}

const VariableInfo* BuiltModule::first_written_variable() const {
  for (const VariableInfo& variable : variables) {
    if (variable.is_used && variable.is_written) return &variable;
  }
  return nullptr;
}

const KernelInfo* BuiltModule::first_refused() const {
  const auto found = std::ranges::find_if(
      kernels, [](const KernelInfo& kernel) { return kernel.refusal.has_value(); });
  return found != kernels.end() ? &*found : nullptr;
}

}  // namespace anysm::compile
