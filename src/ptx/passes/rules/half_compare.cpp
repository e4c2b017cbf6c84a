// Comparisons that read or write .f16 and .bf16.
#include "ptx/passes/rules/narrow_floats.hpp"
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

std::string_view take_compared_type(Rewrite& r) {
  return r.take_any({"f16", "f16x2", "bf16", "bf16x2", "f32", "f64", "b16", "b32", "b64", "u16",
                     "u32", "u64", "s16", "s32", "s64"});
}

// Compares the sources with the modifiers that are left. Returns a predicate for each element.
std::vector<std::string> compare_elements(Rewrite& r, std::string_view type) {
  const auto& operands = r.operands();
  if (operands.size() < 3 || operands.size() > 4) return {};
  const bool is_half = is_half_type(type);
  const bool flush = element_type(type) == "f16" && r.take("ftz");
  r.let("compare", base::format("setp{}.{}", r.take_rest(), is_half ? "f32" : type));
  const std::string combined = operands.size() == 4 ? base::format(", {}", operands[3].text) : "";
  auto left = unpack_halves(r, type, operands[1]);
  auto right = unpack_halves(r, type, operands[2]);
  std::vector<std::string> predicates;
  for (size_t i = 0; i < left.size(); ++i) {
    if (is_half) {
      left[i] = widen_half(r, element_type(type), left[i], flush);
      right[i] = widen_half(r, element_type(type), right[i], flush);
    }
    predicates.push_back(r.fresh('p'));
    r.emit("$compare $1, $2, $3$4;", predicates.back(), left[i], right[i], combined);
  }
  return predicates;
}

std::string_view true_value(std::string_view type) {
  if (!is_half_type(type)) return "-1";
  return element_type(type) == "f16" ? "0x3c00" : "0x3f80";
}

}  // namespace

bool lower_half_setp(Rewrite& r) {
  const std::string_view type = take_compared_type(r);
  if (!is_half_type(type)) return false;
  const auto predicates = compare_elements(r, type);
  if (predicates.empty()) return false;
  const ResultPair results = split_results(r.operands()[0]);
  r.set_result("pred", results.first, predicates.front());
  r.set_result("pred", results.second, predicates.back());
  return predicates.size() == 2 || results.second.empty();
}

bool lower_half_set(Rewrite& r) {
  const std::string_view result_type = take_compared_type(r);
  const std::string_view type = take_compared_type(r);
  if (type.empty() || !(is_half_type(result_type) || is_half_type(type))) return false;
  if (result_type == "f32" || result_type.ends_with("64")) return false;
  const auto predicates = compare_elements(r, type);
  if (predicates.empty()) return false;
  r.let("d", r.operands()[0]);
  r.let("yes", true_value(result_type));
  if (predicates.size() == 1) {
    r.emit("selp.b$1 $d, $yes, 0, $2;", result_type.ends_with("16") ? 16 : 32, predicates[0]);
  } else {
    r.emit("selp.b16 %h_low, $yes, 0, $1; selp.b16 %h_high, $yes, 0, $2;", predicates[0],
           predicates[1]);
    r.emit("mov.b32 $d, {%h_low, %h_high};");
  }
  return true;
}

}  // namespace anysm::ptx::rules
