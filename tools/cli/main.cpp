#include "cli/command_line.hpp"

int main(int argc, char** argv) { return anysm::cli::run_tool({argv + 1, argv + argc}); }
