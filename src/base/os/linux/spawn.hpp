#pragma once

#include <csignal>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/os/descriptor.hpp"
#include "base/os/lifetime.hpp"

namespace anysm::base {

/// What a child that watches its parent gets, blocked, when its keeper ends. With no keeper it also
/// comes when only the thread that started it ends.
inline constexpr int kParentThreadEnded = SIGHUP;

/// What makes personality() answer without changing anything.
inline constexpr unsigned kAskPersonality = ~0U;

struct Keeping;

struct Spawn {
  std::vector<std::string> arguments;
  int program = -1;       // an open file to run, in place of the first argument
  int output = -1;        // becomes its standard output and error
  std::vector<int> kept;  // the only other descriptors that it gets
  int death_signal = SIGKILL;
  bool fixed_addresses = false;  // where the system allows
};

/// A program that was started, under a keeper where the system allows: see keeper.hpp. Those that
/// still run when the host exits are asked to end, and are reaped. Thread-safe.
class Child {
 public:
  /// Throws start_error().
  static std::shared_ptr<Child> start(const Spawn& spawn);

  Child();
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  bool has_ended(bool waits);
  /// Sends it to the program's process group, unless it has ended.
  void signal(int number);
  /// Once it has ended: its exit status, or minus the signal that ended it. Nothing if it had no
  /// keeper, and the host has reaped it.
  std::optional<int> status();
  /// Whether its keeper has gone too, which first waits for what the program has left behind.
  bool is_gone();
  /// Kills and reaps it, with those.
  void kill_all();

 private:
  bool reap(bool waits);

  const std::unique_ptr<Keeping> keeping_;
  const unsigned forks_ = fork_count();
  bool has_keeper_ = false;
  std::mutex mutex_;
  int id_ = 0;  // the keeper's, or else the program's; 0 once that is reaped
  std::optional<int> own_status_;
};

Error start_error(const std::string& program, int cause);

/// A host that has closed 0, 1 or 2 hands those numbers out, and a child needs them for itself.
Descriptor above_standard_streams(int number);

}  // namespace anysm::base
