#include "ptx/constants.hpp"

#include "ptx/characters.hpp"

namespace anysm::ptx {
namespace {

// From nvcc and NVRTC, then from clang. Each is reserved in C++ or has a dollar sign.
constexpr std::string_view kConstantPrefixes =
    "$str __unnamed_ __cudart_ _$_str __const_$_ __PRETTY_FUNCTION___$_ __func___$_ switch_$_table";

// libcu++ and Thrust leave dozens of empty objects, such as cuda::std::ignore, in every module.
bool is_library_tag(const Symbol& variable) {
  const auto has = [&](std::string_view part) {
    return variable.name.find(part) != std::string_view::npos;
  };
  return variable.size == 1 && has("_INTERNAL_") && (has("4cuda3std") || has("6thrust"));
}

}  // namespace

bool is_compiler_constant(const Symbol& variable, bool has_initialiser) {
  if (variable.linkage != Symbol::internal) return false;
  if (!has_initialiser) return is_library_tag(variable);
  for (std::string_view prefixes = kConstantPrefixes; !prefixes.empty();) {
    if (variable.name.starts_with(take_word(prefixes))) return true;
  }
  return false;
}

}  // namespace anysm::ptx
