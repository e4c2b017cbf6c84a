#include "compile/result/warnings.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::compile {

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

}  // namespace anysm::compile
