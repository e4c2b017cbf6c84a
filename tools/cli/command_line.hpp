#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace anysm::cli {

/// The whole tool, given the words after its name: parses, runs one command, reports, and gives the
/// exit status.
int run_tool(std::vector<std::string> words);

struct CommandSyntax {
  std::string name;  // a group comes before its subcommands
  std::string summary;
  std::function<void(Arguments&)> declare;  // empty for a group
};

struct ParsedLine {
  enum { run, help, version } action = run;
  size_t command = 0;  // the one to run, its arguments already stored
  std::string help_text;
};

/// Throws Error (invalid_argument) for wrong usage.
ParsedLine parse_command_line(const std::vector<CommandSyntax>& commands,
                              const std::vector<std::string>& words);

}  // namespace anysm::cli
