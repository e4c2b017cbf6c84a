#include "base/os/terminal.hpp"
#include "cli/command_line.hpp"

int main(int argc, char** argv) {
  return anysm::cli::run_tool(anysm::base::start_console_program(argc, argv));
}
