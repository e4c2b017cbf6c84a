#pragma once

#include <cstddef>

// The host's wait() must never meet a process of ours, and its SIGCHLD handler never hear of one.
// The system hides a child that is made with no exit signal, but only until that runs a program. So
// each of our programs is the child of a keeper: a hidden process that runs no program, shares the
// host's memory, and does nothing but start it, pass signals on, and reap it and its own children.
namespace anysm::base {

/// What the host, the keeper and the child share. The child reads it until it runs its program.
struct Keeping {
  enum Stage { starting, running, ended };
  static constexpr size_t kStackSize = 64 << 10;

  const char* path;
  char* const* arguments;
  char* const* environment;
  int program;        // an open file to run if `path` fails, or negative
  int output;         // becomes its standard output and error
  const int* spared;  // the other descriptors that it keeps, ascending
  size_t spared_count;
  unsigned last_descriptor;
  int death_signal;
  bool fixed_addresses;
  int parent;  // the host, and then the keeper

  // These are read and written atomically.
  int stage = starting;   // a futex
  int wanted_signal = 0;  // for the keeper to send to the child's group
  int failure = 0;        // an errno value, if the program was not run
  // These are set before the stage is `ended`.
  int status = 0;   // as wait() gives it
  int lingers = 0;  // the keeper still waits for what the child has left behind

  alignas(16) char keeper_stack[kStackSize];
  alignas(16) char child_stack[kStackSize];
};

/// Starts the keeper, which goes on to start the child. The calling thread must have its signals
/// blocked, and wait while the stage is `starting`. Gives the keeper's number, or minus an errno
/// value.
int start_keeper(Keeping& keeping);
/// Starts the child as the host's own, where the system has no such keepers.
int start_without_keeper(Keeping& keeping);

}  // namespace anysm::base
