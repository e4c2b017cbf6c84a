#include "compile/result/look_up.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "spec/name_match.hpp"
#include "spec/names.hpp"

namespace anysm::compile {
namespace {

// Those that share the longest start with `wanted` come first, so that a typo's neighbour is shown.
std::string list_names(std::vector<std::string> names, const std::string& wanted) {
  constexpr size_t kShown = 20;
  const auto shared_start = [&](const std::string& name) {
    return std::mismatch(name.begin(), name.end(), wanted.begin(), wanted.end()).first -
           name.begin();
  };
  std::stable_sort(names.begin(), names.end(),
                   [&](const auto& a, const auto& b) { return shared_start(a) > shared_start(b); });
  const size_t hidden = names.size() - std::min(names.size(), kShown);
  names.resize(names.size() - hidden);
  if (names.empty()) return "it has none";
  return base::format("it has {}{}", base::join(names, ", "),
                      hidden == 0 ? "" : base::format(" and {} more", hidden));
}

// NVRTC says what a name means where there is source. In PTX and cubins there are only symbols.
const KernelInfo* kernel_spelled_otherwise(const BuiltModule& built, const std::string& module,
                                           const std::string& name) {
  std::vector<const KernelInfo*> found;
  spec::NameMatch best = spec::NameMatch::if_enumerators_agree;
  for (const KernelInfo& kernel : built.kernels) {
    const spec::NameMatch match = spec::match_name(name, kernel.name);
    if (match < best) continue;
    if (match > best) found.clear();
    best = match;
    found.push_back(&kernel);
  }
  if (found.size() > 1) {
    std::vector<std::string> names;
    names.reserve(found.size());
    for (const KernelInfo* kernel : found) names.push_back(kernel->name);
    throw base::Error(ANYSM_ERROR_NOT_FOUND,
                      base::format("'{}' could mean several kernels of '{}'; {}", name, module,
                                   list_names(names, name)),
                      "use one of those names; compiled code has only the values of enumerators");
  }
  if (found.empty()) return nullptr;
  if (best == spec::NameMatch::if_enumerators_agree) {
    throw base::Error(ANYSM_ERROR_NOT_FOUND,
                      base::format("'{}' has only the values of enumerators, so it cannot tell "
                                   "whether '{}' is its '{}'",
                                   module, name, found[0]->name),
                      base::format("write '{}' if that is what you mean", found[0]->name));
  }
  return found[0];
}

bool fits_pattern(std::string_view name, std::string_view pattern) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return name == pattern;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  const size_t last_star = pattern.rfind('*');
  for (const std::string& part : base::split(pattern.substr(star, last_star - star), "*")) {
    const size_t at = name.find(part);
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + part.size());
  }
  return name.ends_with(pattern.substr(last_star + 1));
}

}  // namespace

const KernelInfo& existing_kernel(const BuiltModule& built, const std::string& module,
                                  const std::string& name) {
  const KernelInfo* kernel = built.find_kernel(name);
  if (kernel == nullptr) kernel = kernel_spelled_otherwise(built, module, name);
  if (kernel != nullptr) return *kernel;
  std::vector<std::string> names;
  names.reserve(built.kernels.size());
  for (const KernelInfo& known : built.kernels) names.push_back(known.display_name());
  throw base::Error(
      ANYSM_ERROR_NOT_FOUND,
      base::format("'{}' has no kernel '{}'; {}", module, name, list_names(names, name)),
      "use one of those names; write a template with its arguments, as in blur<float>");
}

const VariableInfo& existing_variable(const BuiltModule& built, const std::string& module,
                                      const std::string& name) {
  if (const VariableInfo* variable = built.find_variable(name)) return *variable;
  std::vector<std::string> names;
  names.reserve(built.variables.size());
  for (const VariableInfo& known : built.variables) names.push_back(known.name);
  throw base::Error(
      ANYSM_ERROR_NOT_FOUND,
      base::format("'{}' has no variable '{}'; {}", module, name, list_names(names, name)),
      "use one of those names; the compiler may drop a static variable that no kernel uses");
}

std::function<bool(std::string_view)> kernels_named(std::vector<std::string> patterns,
                                                    const std::vector<std::string>& more) {
  patterns.insert(patterns.end(), more.begin(), more.end());
  if (patterns.empty()) return {};
  return [patterns = std::move(patterns)](std::string_view symbol) {
    const std::string name = spec::name_of_symbol(std::string(symbol));
    const std::string_view plain = std::string_view(name).substr(0, name.find('<'));
    const std::string_view unqualified = plain.substr(plain.rfind(':') + 1);
    return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
      return fits_pattern(symbol, pattern) || fits_pattern(name, pattern) ||
             fits_pattern(plain, pattern) || fits_pattern(unqualified, pattern);
    });
  };
}

}  // namespace anysm::compile
