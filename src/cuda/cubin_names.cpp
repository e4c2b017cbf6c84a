#include "cuda/cubin_names.hpp"

#include <algorithm>
#include <initializer_list>

#include "cuda/tool_text.hpp"

namespace anysm::cuda {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// Removes one part of a mangled name, such as "4cuda", and returns its text.
std::string_view take_name_part(std::string_view& name) {
  const auto size = static_cast<size_t>(take_number(name).value_or(0));
  const std::string_view part = name.substr(0, size);
  name.remove_prefix(part.size());
  return part;
}

// Relocatable code renames what is static to __nv_static_<length>__<unit>_<name>.
std::string_view without_static_prefix(std::string_view name) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!name.starts_with(kPrefix)) return name;
  name.remove_prefix(kPrefix.size());
  const auto length = static_cast<size_t>(take_number(name).value_or(0));
  return name.substr(std::min(length + 2, name.size()));
}

// A nested name from its outermost namespace on, as mangled; empty for any other name.
std::string_view namespaces_of(std::string_view name) {
  if (!name.starts_with("_ZN")) return {};
  name.remove_prefix(3);
  std::string_view rest = name;
  return take_name_part(rest).starts_with("_INTERNAL_") ? rest : name;
}

}  // namespace

bool is_provided_by_driver(std::string_view name) {
  return name == "vprintf" || name == "malloc" || name == "free" || name == "__assertfail" ||
         name == "__profile" || starts_with_any(name, {"__cuda_syscall", "cnp", ".nv."});
}

bool is_user_state(std::string_view name, uint64_t size) {
  name = without_static_prefix(name);
  // Strings, the math library's tables, initial values of local arrays, and virtual tables.
  if (starts_with_any(name, {"$str", "__unnamed_", "__cudart_", "__const_$_", "__constant_",
                             "__PRETTY_FUNCTION__", "__func__", "_ZTV", "_ZTT", "_ZTC"})) {
    return false;
  }
  const std::string_view spaces = namespaces_of(name);
  if (spaces.starts_with("2nv6target")) return false;  // constants that early NVRTC 12 always emits
  return size > 1 || !starts_with_any(spaces, {"4cuda", "3cub", "6thrust"});
}

}  // namespace anysm::cuda
