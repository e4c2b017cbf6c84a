#include "cuda/tools/nvrtc_log.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "cuda/tool_text.hpp"

namespace anysm::cuda {
namespace {

std::optional<std::string_view> quoted_after(std::string_view line, std::string_view words) {
  const auto rest = text_after(text_after(line, words).value_or(""), "\"");
  return rest ? std::optional(rest->substr(0, rest->find('"'))) : std::nullopt;
}

// "a.cu(3): error: ...", "a.cu(3): catastrophic error: ..." or "ptxas ...; error   : ...".
bool starts_error(std::string_view line) {
  const size_t error = std::min({line.find("error:"), line.find("error #"), line.find("error   :"),
                                 line.find("fatal   :"), line.find("Error:")});
  return error < std::min(line.find(": warning"), line.find(": note"));
}

}  // namespace

std::optional<std::string_view> NvrtcError::undefined_name() const {
  return quoted_after(line, line.ends_with("is undefined") ? "error: identifier "
                                                           : "error: the global scope has no ");
}

std::optional<std::string_view> NvrtcError::missing_from_std() const {
  return quoted_after(line, "namespace \"std\" has no member ");
}

std::vector<NvrtcError> errors_in(std::string_view log) {
  std::vector<NvrtcError> errors;
  bool is_in_error = false;
  while (!log.empty()) {
    const std::string_view line = take_line(log);
    if (base::trim(line).empty()) continue;
    if (line[0] != ' ' && line[0] != '\t') {
      is_in_error = starts_error(line);
      if (is_in_error) errors.push_back({line, line});
    } else if (is_in_error) {
      errors.back().text = {errors.back().line.data(), line.data() + line.size()};
    }
  }
  return errors;
}

bool has_error(std::string_view log, std::string_view words) {
  const std::vector<NvrtcError> errors = errors_in(log);
  return std::any_of(errors.begin(), errors.end(),
                     [&](const NvrtcError& error) { return contains(error.line, words); });
}

}  // namespace anysm::cuda
