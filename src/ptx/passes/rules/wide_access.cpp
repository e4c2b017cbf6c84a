// 256-bit loads and stores as two of 128 bits. The ISA does not make a vector access atomic.
#include <algorithm>

#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

void emit_part_of_access(Rewrite& r, const std::vector<std::string>& elements, size_t offset) {
  const std::string list = base::join(elements, ", ");
  const bool is_vector = elements.size() > 1;
  r.emit(r.opcode() == "ld" ? "ld$how$1.$type $2, [$at+$3];" : "st$how$1.$type [$at+$3], $2;",
         is_vector ? base::format(".v{}", elements.size()) : "",
         is_vector ? base::format("{{{}}}", list) : list, offset);
}

}  // namespace

bool split_wide_access(Rewrite& r) {
  const std::string_view vector = r.take_any({"v4", "v8"});
  const std::string_view type = vector == "v8" ? r.take_any({"b32", "u32", "s32", "f32"})
                                               : r.take_any({"b64", "u64", "s64", "f64"});
  if (vector.empty() || type.empty() || r.operands().size() != 2) return false;
  const size_t address = r.opcode() == "ld" ? 1 : 0;
  const std::string space = r.take_option({"global"});
  const auto at = load_pointer(r, r.operands()[address], space);
  const auto elements = vector_elements(r.operands()[1 - address]);
  if (!at || base::format("v{}", elements.size()) != vector) return false;
  r.let("at", at->name);
  r.let("how", space + r.take_rest());
  r.let("type", type);
  // An element that is `_` is neither read nor written, so the others go one by one.
  const bool has_gaps = std::count(elements.begin(), elements.end(), "_") != 0;
  const size_t step = has_gaps ? 1 : elements.size() / 2;
  for (size_t i = 0; i < elements.size(); i += step) {
    if (elements[i] == "_") continue;
    emit_part_of_access(r, {&elements[i], &elements[i] + step}, i * 32 / elements.size());
  }
  return true;
}

}  // namespace anysm::ptx::rules
