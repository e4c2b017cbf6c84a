#include "compile/built_module.hpp"

#include <algorithm>
#include <numeric>

#include "base/strings.hpp"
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

Groups group_range(size_t begin, size_t end) {
  Groups groups(end - begin);
  std::iota(groups.begin(), groups.end(), begin);
  return groups;
}

std::optional<base::Error> KernelInfo::obstacle_on(const arch::Target& target) const {
  constexpr uint64_t kUsualParameterBytes = 4096;
  constexpr uint64_t kMostParameterBytes = 32764;
  constexpr arch::Cuda kDriverForMore{12, 1};
  if (refusal) return refusal;
  uint64_t bytes = 0;
  for (const KernelParameter& parameter : parameters) {
    const uint64_t alignment = std::max<uint64_t>(parameter.alignment, 1);
    bytes = std::max(parameter.offset, (bytes + alignment - 1) / alignment * alignment) +
            parameter.size;
  }
  if (bytes <= kUsualParameterBytes) return std::nullopt;
  const auto too_many = [&](anysm_status code, const char* rule, const char* other_fix) {
    return base::Error(
        code, base::format("'{}' has {} bytes of parameters; {}", display_name(), bytes, rule),
        base::format("{}pass the data through a pointer", other_fix));
  };
  if (bytes > kMostParameterBytes)
    return too_many(ANYSM_ERROR_UNSUPPORTED, "the limit is 32764", "");
  if (target.feature_sm().number < 70) {
    return too_many(ANYSM_ERROR_UNSUPPORTED, "more than 4096 need sm_70 or newer", "");
  }
  if (target.driver.value_or(kDriverForMore) >= kDriverForMore) return std::nullopt;
  return too_many(ANYSM_ERROR_DRIVER_TOO_OLD, "more than 4096 need driver 530 or newer",
                  "update the NVIDIA driver, or ");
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
    if (!kernel.name.empty() && kernel.name == name) overloads.push_back(&kernel);
  }
  if (overloads.size() < 2) return overloads.empty() ? nullptr : overloads[0];
  std::string cause = base::format("several kernels are named '{}':", name);
  for (const KernelInfo* kernel : overloads) {
    cause += base::format("\n  {} is {}", kernel->symbol, spec::demangle(kernel->symbol));
  }
  throw base::Error(ANYSM_ERROR_NOT_FOUND, cause, "look it up by its symbol");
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
  for (const KernelInfo& kernel : kernels) {
    if (kernel.refusal) return &kernel;
  }
  return nullptr;
}

}  // namespace anysm::compile
