#include "cli/output/progress.hpp"

#include <algorithm>
#include <cstdio>

#include "base/os/terminal.hpp"
#include "base/printable.hpp"
#include "base/strings.hpp"

namespace anysm::cli {
namespace {

void replace_line(const std::string& text) {
  std::fputs(base::format("\r{}\033[K", text).c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

Progress::Progress(const Output& output, size_t total, Lines lines)
    : output_(output),
      total_(total),
      lines_(lines),
      width_(output.wants_json() ? std::nullopt : base::terminal_width()) {
  if (width_ && total > 0) draw("");
}

Progress::~Progress() {
  if (width_) replace_line("");
}

void Progress::advance(const std::string& finished) {
  ++done_;
  if (lines_ == Lines::one_for_each_item)
    return width_ ? draw(finished)
                  : output_.line(base::format("[{}/{}] {}", done_, total_, finished));
  constexpr double kSecondsBetweenLines = 10;
  constexpr double kSecondsBetweenBars = 0.05;
  if (output_.wants_json() ||
      watch_.seconds() - last_shown_ < (width_ ? kSecondsBetweenBars : kSecondsBetweenLines)) {
    return;
  }
  last_shown_ = watch_.seconds();
  if (width_) return draw(finished);
  const std::string line = base::format("anysm: {} of {} done: {}\n", done_, total_, finished);
  std::fputs(base::printable(line).c_str(), stderr);
}

void Progress::draw(const std::string& label) const {
  constexpr size_t kBarWidth = 24;
  const size_t filled = kBarWidth * done_ / total_;
  std::string line =
      base::format("[{}{}] {}/{} {:.0f} s  {}", std::string(filled, '#'),
                   std::string(kBarWidth - filled, '.'), done_, total_, watch_.seconds(), label);
  // One byte must be one column, or the line would wrap and could not be replaced.
  std::replace_if(
      line.begin(), line.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  replace_line(line.substr(0, *width_ - 1));
}

}  // namespace anysm::cli
