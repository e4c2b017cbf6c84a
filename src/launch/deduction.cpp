#include "launch/deduction.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "launch/parameter_type.hpp"
#include "spec/name_match.hpp"

namespace anysm::launch {
namespace {

// Whether the instantiation's arguments start with those of `name`, and it has more.
bool extends(const std::string& instantiation, const std::string& name) {
  if (!name.ends_with('>')) return instantiation.starts_with(name + '<');
  for (size_t comma = instantiation.find(','); comma != std::string::npos;
       comma = instantiation.find(',', comma + 1)) {
    if (spec::match_name(name, instantiation.substr(0, comma) + '>') == spec::NameMatch::yes)
      return true;
  }
  return false;
}

bool is_exactly(const spec::ArgumentType& argument, const std::string& parameter) {
  const auto given = ParameterType::named(argument.type);
  const auto wanted = ParameterType::named(parameter);
  if (given.element.code == kOpaque || wanted.element.code == kOpaque) return true;
  if (given.pointers != wanted.pointers) return false;
  if (argument.is_weak) {
    return given.element.code != kFloat || wanted.element.code == kFloat ||
           wanted.element.code == kBfloat;
  }
  if (given.pointers == 0) return true;  // a number is converted, or fails the signature's check
  return given.element.code == wanted.element.code && given.element.bits == wanted.element.bits;
}

std::string built_instantiation(const compile::BuiltModule& built, const std::string& name,
                                const std::vector<spec::ArgumentType>& call) {
  std::vector<std::string> all;
  std::vector<std::string> fitting;
  for (const compile::KernelInfo& kernel : built.kernels) {
    if (!extends(kernel.name, name)) continue;
    all.push_back(kernel.name);
    if (std::ranges::equal(call, built.parameter_types(kernel), is_exactly))
      fitting.push_back(kernel.name);
  }
  if (fitting.size() == 1) return fitting[0];
  constexpr size_t kShown = 10;
  throw base::Error(ANYSM_ERROR_SIGNATURE,
                    base::format("{} of '{}' {} these arguments; the module has {}",
                                 fitting.empty() ? "no instantiation" : "several instantiations",
                                 name, fitting.empty() ? "takes" : "take",
                                 base::some_of(fitting.empty() ? all : fitting, kShown)),
                    "look one of those up by its whole name");
}

// The module may list it under another spelling, such as blur<half> or sum<int64_t>.
std::string as_listed(const std::string& name, const std::vector<std::string>& listed) {
  std::string either_width;
  for (const std::string& word : spec::words_of_name(name))
    either_width += word == "long long"            ? "int64_t"
                    : word == "unsigned long long" ? "uint64_t"
                                                   : word;
  for (const std::string& known : listed) {
    if (spec::match_name(known, name) == spec::NameMatch::yes ||
        spec::match_name(either_width, known) == spec::NameMatch::yes) {
      return known;
    }
  }
  return name;
}

}  // namespace

bool lacks_template_arguments(ModuleVersion& version, const std::string& name,
                              const load::ActiveContext& context) {
  const spec::Summary& summary = version.package().summary();
  if (std::ranges::binary_search(summary.instantiations, name)) return false;
  if (!summary.has_source) {
    jit::CachedBuild& whole = version.built("", context);
    const auto is_longer = [&](const compile::KernelInfo& kernel) {
      return extends(kernel.name, name);
    };
    return whole.module().find_kernel(name) == nullptr &&
           std::ranges::any_of(whole.module().kernels, is_longer);
  }
  // A cache hit on a plain kernel leaves an embedded package packed.
  if (version.package().is_packed() && name.find('<') == std::string::npos) {
    jit::CachedBuild& whole = version.build("", context);
    if (whole.find() && whole.module().find_kernel(name) != nullptr) return false;
  }
  return spec::KernelTemplates(version.package().spec(), name).is_incomplete();
}

std::string deduce_name(ModuleVersion& version, const std::string& name,
                        const std::vector<spec::ArgumentType>& call,
                        const load::ActiveContext& context) {
  const spec::Package& package = version.package();
  if (package.summary().has_source) {
    const spec::KernelTemplates templates(package.spec(), name);
    return templates.is_incomplete()
               ? as_listed(templates.complete(call), package.summary().instantiations)
               : name;
  }
  jit::CachedBuild& whole = version.built("", context);
  return built_instantiation(whole.module(), name, call);
}

}  // namespace anysm::launch
