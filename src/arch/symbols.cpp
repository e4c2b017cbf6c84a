#include "arch/symbols.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/strings.hpp"

namespace anysm::arch {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// Removes a length, and then that many characters and `extra` more, which it returns.
std::string_view take_counted(std::string_view& name, size_t extra = 0) {
  const std::string_view digits =
      name.substr(0, std::min<size_t>(name.find_first_not_of(kDigits), 9));
  name.remove_prefix(digits.size());
  const std::string_view part = name.substr(0, base::parse_unsigned(digits).value_or(0) + extra);
  name.remove_prefix(part.size());
  return part;
}

// Relocatable code renames what is static to __nv_static_<length>__<unit>_<name>.
std::string_view without_static_prefix(std::string_view name) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!name.starts_with(kPrefix)) return name;
  name.remove_prefix(kPrefix.size());
  take_counted(name, 2);
  return name;
}

// A nested name from its outermost namespace on, as mangled; empty for any other name.
std::string_view namespaces_of(std::string_view name) {
  if (!name.starts_with("_ZN")) return {};
  name.remove_prefix(3);
  std::string_view rest = name;
  return take_counted(rest).starts_with("_INTERNAL_") ? rest : name;
}

// A program may have a namespace cuda, cub or thrust of its own. The libraries put all that is
// theirs into an inline namespace with a version: cuda::std::__4, cub::CUB_300001_SM_900.
bool is_in_versioned_namespace(std::string_view spaces) {
  const std::string_view library = take_counted(spaces);
  std::string_view inner = take_counted(spaces);
  if (library == "cub" || library == "thrust")
    return starts_with_any(inner, {"CUB_", "THRUST_", "_V_"});
  for (; library == "cuda" && !inner.empty(); inner = take_counted(spaces)) {
    if (inner.size() > 2 && inner.starts_with("__") &&
        inner.find_first_not_of(kDigits, 2) == std::string_view::npos) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_provided_by_driver(std::string_view symbol) {
  for (const std::string_view name : {"vprintf", "vfprintf", "malloc", "free", "__assertfail",
                                      "__profile", "cudaGraphLaunch", "cudaGraphSetConditional"}) {
    if (symbol == name) return true;
  }
  return starts_with_any(symbol, {"__cuda_syscall", "cudaGraphKernelNode", "cnp", ".nv."});
}

bool belongs_to_device_runtime(std::string_view symbol) {
  return symbol.find("cuda_device_runtime_cu") != std::string_view::npos ||
         symbol.starts_with("cudartError") || symbol == "__CNPRT_VERSION_NUMBER__";
}

bool is_compiler_table(std::string_view symbol) {
  symbol = without_static_prefix(symbol);
  const size_t last = symbol.find_last_not_of(kDigits);
  const bool is_numbered_in_function =
      symbol.starts_with("_Z") && last + 1 < symbol.size() && symbol[last] == '$';
  return is_numbered_in_function ||
         starts_with_any(
             symbol, {"$str", "_$_str", "__unnamed_", "__cudart_", "__const_$_", "__constant_",
                      "switch_$_table", "__PRETTY_FUNCTION__", "__func__", "_ZTV", "_ZTT", "_ZTC"});
}

bool is_from_library(std::string_view symbol) {
  symbol = without_static_prefix(symbol);
  const std::string_view spaces = namespaces_of(symbol);
  return spaces.starts_with("St") || is_in_versioned_namespace(spaces) ||
         (symbol.starts_with("_Z") &&
          symbol.find("__cccl_") == symbol.find_first_not_of(kDigits, 2));
}

bool is_library_constant(std::string_view symbol, uint64_t size) {
  const std::string_view spaces = namespaces_of(without_static_prefix(symbol));
  if (spaces.starts_with("2nv6target")) return true;
  return (size == 1 || spaces.ends_with("5valueE")) && is_from_library(symbol);
}

}  // namespace anysm::arch
