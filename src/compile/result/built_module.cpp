#include "compile/result/built_module.hpp"

#include <algorithm>
#include <numeric>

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

std::string Compiler::text() const {
  return version.major == 0 ? name : name + ' ' + version.text();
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

const KernelInfo* BuiltModule::first_refused() const {
  const auto found = std::ranges::find_if(
      kernels, [](const KernelInfo& kernel) { return kernel.refusal.has_value(); });
  return found != kernels.end() ? &*found : nullptr;
}

}  // namespace anysm::compile
