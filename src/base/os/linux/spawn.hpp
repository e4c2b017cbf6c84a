#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/os/descriptor.hpp"

namespace anysm::base {

/// What a child that outlives the thread that started it gets, blocked, when that thread ends.
inline constexpr int kParentThreadEnded = SIGHUP;

/// What makes personality() answer without changing anything.
inline constexpr unsigned kAskPersonality = ~0U;

struct Spawn {
  std::vector<std::string> arguments;
  int program = -1;       // an open file to run, in place of the first argument
  int output = -1;        // becomes its standard output and error
  std::vector<int> kept;  // the only other descriptors that it gets
  int death_signal = SIGKILL;
  bool fixed_addresses = false;  // where the system allows
};

/// Gives the child's process number. Throws start_error().
int spawn(const Spawn& child);

Error start_error(const std::string& program, int cause);

/// A host that has closed 0, 1 or 2 hands those numbers out, and a child needs them for itself.
Descriptor above_standard_streams(int number);

}  // namespace anysm::base
