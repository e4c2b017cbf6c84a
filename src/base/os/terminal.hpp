#pragma once

#include <optional>
#include <string>
#include <vector>

namespace anysm::base {

/// The columns of standard output, if that is a terminal on which a line can be drawn again.
std::optional<unsigned> terminal_width();

/// Whether standard error is a terminal.
bool errors_go_to_terminal();

/// For a main(): gives the arguments after the program's name as UTF-8, and has the standard
/// streams carry UTF-8 with no change to line ends.
std::vector<std::string> start_console_program(int count, char** arguments);

}  // namespace anysm::base
