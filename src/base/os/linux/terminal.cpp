#include "base/os/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/os/system.hpp"

namespace anysm::base {

std::optional<unsigned> terminal_width() {
  constexpr unsigned kUsualWidth = 80;
  if (isatty(STDOUT_FILENO) == 0 || env("TERM") == "dumb") return std::nullopt;
  winsize size{};
  const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0;
  return known ? size.ws_col : kUsualWidth;
}

bool errors_go_to_terminal() { return isatty(STDERR_FILENO) != 0; }

std::vector<std::string> start_console_program(int count, char** arguments) {
  return {arguments + 1, arguments + count};
}

}  // namespace anysm::base
