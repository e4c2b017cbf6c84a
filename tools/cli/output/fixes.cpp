#include "cli/output/fixes.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "cli/output/results.hpp"
#include "jit/advice.hpp"

namespace anysm::cli {
namespace {

// No message has a control character of its own.
constexpr std::string_view kPlaceOfAdvice = "\1";
constexpr std::string_view kPlaceOfSms = "\2";

std::string replaced(std::string text, std::string_view old, std::string_view instead) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += instead.size())
    text.replace(at, old.size(), instead);
  return text;
}

template <class Item>
void add_once(const Item& item, std::vector<Item>& all) {
  if (std::ranges::find(all, item) == all.end()) all.push_back(item);
}

}  // namespace

void Fixes::add(const std::string& fix, arch::Sm gpu, const std::string& subject) {
  if (fix.empty()) return;
  const std::string text =
      for_any_sm(replaced(fix, jit::build_advice({gpu}), kPlaceOfAdvice), gpu, kPlaceOfSms);
  auto same = std::ranges::find(fixes_, text, &Fix::text);
  if (same == fixes_.end()) same = fixes_.insert(same, {text});
  add_once(gpu, same->gpus);
  add_once(subject, same->subjects);
}

void Fixes::print(const Output& output, bool all) const {
  constexpr size_t kFewFixes = 3;
  std::vector<Fix> sorted = fixes_;
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const Fix& fix) { return fix.subjects.size(); });
  const size_t shown = all ? sorted.size() : std::min(sorted.size(), kFewFixes);
  for (size_t at = 0; at < shown; ++at) {
    const Fix& fix = sorted[at];
    output.line("fix: " + replaced(replaced(fix.text, kPlaceOfAdvice, jit::build_advice(fix.gpus)),
                                   kPlaceOfSms, jit::sm_list(fix.gpus)));
    output.line("     for " + base::some_of(fix.subjects, all ? SIZE_MAX : 4));
  }
  if (shown < sorted.size())
    output.line(base::format("--all shows {} more.", sorted.size() - shown));
  if (shown > 0) output.line();
}

}  // namespace anysm::cli
