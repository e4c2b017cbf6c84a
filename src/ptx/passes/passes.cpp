#include "ptx/passes/passes.hpp"

namespace anysm::ptx {

void Report::add(Obstacle found) {
  if (!obstacle || std::pair(found.kind, found.line) < std::pair(obstacle->kind, obstacle->line))
    obstacle = std::move(found);
}

Obstacle Fitting::obstacle(Obstacle::Kind kind, const Requirement& requirement, size_t statement,
                           std::string what) const {
  const Function& function = code.function;
  return {kind,
          requirement,
          symbol,
          function.statements()[statement].line,
          std::move(what),
          function.source_of(statement)};
}

bool Fitting::admit(const Requirement& requirement) const {
  const std::optional<HeaderNeeds> needs = limits.admit(requirement);
  if (needs) report.header.merge(*needs);
  return needs || limits.is_proven();
}

}  // namespace anysm::ptx
