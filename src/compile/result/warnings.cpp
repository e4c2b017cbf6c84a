#include "compile/result/warnings.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/strings.hpp"
#include "ptx/assess.hpp"
#include "spec/names.hpp"

namespace anysm::compile {
namespace {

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

void add_guards_in(std::string_view log, std::vector<std::string>& guards) {
  constexpr size_t kMostGuards = 8;
  for (const std::string& line : base::split(log, "\n")) {
    const size_t error = line.find("error: ");
    const size_t place_end = line.find("): ");
    if (error == std::string::npos || place_end > error) continue;
    const std::string_view what = std::string_view(line).substr(error + 7);
    if (!what.starts_with("#error") && !what.starts_with("static assertion failed")) continue;
    std::string guard =
        base::format("{}: {}", base::file_name(line.substr(0, place_end + 1)), base::trim(what));
    if (guards.size() < kMostGuards && std::count(guards.begin(), guards.end(), guard) == 0)
      guards.push_back(std::move(guard));
  }
}

Warning passed_guard(const std::string& guard, arch::Sm sm, arch::Sm gpu) {
  return {guard.substr(guard.find("): ") + 3),
          base::format(
              "the source refuses {0}, so it was compiled for {1} and lowered\n  {2}\n"
              "  fix: if that check still applies, add a variant for {0}, or turn lowering off",
              gpu.name(), sm.name(), guard)};
}

std::vector<Warning> scheduling_warnings(const ptx::Module& module, const ptx::Goal& goal) {
  std::vector<Warning> warnings;
  for (const base::Error& hazard : ptx::unchecked_hazards(module, goal)) {
    const std::string& cause = hazard.cause();
    const size_t start = cause.find(": ");  // after the kernel's name
    warnings.push_back({cause.substr(start, cause.find('\n') - start), hazard.what()});
  }
  return warnings;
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
