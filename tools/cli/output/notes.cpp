#include "cli/output/notes.hpp"

#include <algorithm>
#include "base/strings.hpp"

namespace anysm::cli {

namespace {

// The PTX that one source gives differs from SM to SM, and is not what its author will look at.
std::string without_generated_lines(const std::string& text) {
  std::string rest;
  for (const std::string& line : base::split(text, "\n")) {
    const size_t source = line.rfind(" (from ");
    rest += line.substr(source == std::string::npos ? 0 : source) + '\n';
  }
  return rest;
}

}  // namespace

std::string Notes::add(const std::string& text) {
  const auto [place, is_new] =
      numbers_.try_emplace(without_generated_lines(text), texts_.size() + 1);
  if (is_new) texts_.push_back(text);
  return base::format("[{}]", place->second);
}

bool Notes::are_alike(const std::string& a, const std::string& b) {
  return without_generated_lines(a) == without_generated_lines(b);
}

void Notes::print(const Output& output, size_t most_lines) const {
  if (!texts_.empty()) output.line();
  size_t lines = 0;
  for (size_t i = 0; i < texts_.size(); ++i) {
    const size_t own = 1 + std::ranges::count(texts_[i], '\n');
    if (i > 0 && lines + own > most_lines)
      return output.line(base::format("--all shows the notes from [{}] on.", i + 1));
    lines += own;
    output.line(base::format("[{}] {}", i + 1, base::trim(base::indent(texts_[i], "    "))));
  }
}

}  // namespace anysm::cli
