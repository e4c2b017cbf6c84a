#include "cli/output/results.hpp"

#include "base/strings.hpp"

namespace anysm::cli {

Json gpu_json(const arch::Target& target) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  const bool has_name = !target.driver_name.empty() || !target.driver;
  return {{"gpu", or_null(target.gpu_name)},
          {"arch", target.sm.name()},
          {"driver", or_null(has_name ? target.driver_name : target.driver->text())}};
}

std::string for_any_sm(std::string text, arch::Sm sm) {
  constexpr std::string_view kInstead = "this SM";
  const std::string name = ' ' + sm.name();
  for (size_t at = 0; (at = text.find(name, at)) != std::string::npos; ++at) {
    const char next = text[at + name.size()];
    if (next != 'a' && next != 'f' && (next < '0' || next > '9')) {
      text.replace(at + 1, name.size() - 1, kInstead);
    }
  }
  return text;
}

std::string verdict_summary(const std::map<std::string, size_t>& counts) {
  std::vector<std::string> parts;
  for (const char* verdict : {"native", "lowered", "fallback", "unsupported"}) {
    const auto found = counts.find(verdict);
    parts.push_back(base::format("{} {}", found == counts.end() ? 0 : found->second, verdict));
  }
  return base::join(parts, ", ");
}

base::Error summary_error(const std::string& summary, const fleet::FleetModule& module,
                          const arch::Target& target, const base::Error& example) {
  // The command line was right, even if a compiler refused an option.
  const bool blames_usage = example.code() == ANYSM_ERROR_INVALID_ARGUMENT;
  return {blames_usage ? ANYSM_ERROR_BAD_INPUT : example.code(),
          base::format("{}; the first is '{}' on {}:\n{}", summary, module.label, target.describe(),
                       base::indent(example.cause(), "  ")),
          example.fix()};
}

}  // namespace anysm::cli
