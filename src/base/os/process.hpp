#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/deadline.hpp"
#include "base/os/descriptor.hpp"
#include "base/os/scratch_file.hpp"

// Child processes. Each has no shell, no input, the C locale and none of the host's descriptors.
// It is in a process group of its own, which the terminal's Ctrl-C does not reach, and it ends when
// the host does, however that happens. Starting one does not copy the host's address space, and the
// host's wait() does not see it.
namespace anysm::base {

class Child;

struct Command {
  std::vector<std::string> arguments;  // the first is the program's path
  std::vector<const ScratchFile*> files{};
  Limit limit{};
};

enum class Addresses { random, fixed_if_allowed };

/// A running child, which is killed when this is destroyed. Starting one throws Error:
/// out_of_memory if the system has run out of something, and io if it does not allow it.
class Process {
 public:
  explicit Process(const Command& command);
  /// Starts a program that is held in memory, and that calls serve_host(). Any thread may use it.
  Process(const std::string& name, std::string_view program, Addresses addresses);
  ~Process() { end(); }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// False if the deadline came before the child ended, or before it had printed enough.
  bool wait(const Deadline& deadline, bool (*is_enough)(std::string_view printed) = nullptr);
  /// Messages to and from serve_host(). These give up if the child ends or the deadline comes.
  bool send(std::string_view message, const Deadline& deadline);
  std::optional<std::string> receive(const Deadline& deadline);

  bool is_running();
  /// Kills it if it still runs, and gives its exit status, or minus the signal that ended it.
  /// Windows' exceptions count as the signals that they resemble.
  /// Nothing if that was lost, as it can be where the system cannot hide the child from the host.
  std::optional<int> end();
  /// Its standard output and error since the last call, up to 64 MiB.
  std::string take_printed();

 private:
  static constexpr size_t kMaxPrinted = size_t{64} << 20;
  static constexpr int kChildCheckMs = 10;

  bool reap(bool waits);
  bool read_printed();
  bool await_channel(short events, const Deadline& deadline);
  bool send_bytes(std::string_view bytes, const Deadline& deadline);
  bool receive_bytes(void* into, size_t size, const Deadline& deadline);

  std::shared_ptr<Child> child_;  // Linux only
  // Windows only.
  int id_ = 0;  // its handle; 0 once it has ended
  Descriptor job_;
  std::optional<int> status_;

  Descriptor output_;
  Descriptor channel_;
  std::string printed_;
};

struct ProcessResult {
  std::string printed;
  bool stopped = false;  // by the command's limit
  std::optional<int> status;
};

/// Runs a program to its end. Thread-safe.
ProcessResult run_process(const Command& command);

/// Makes this process that program, which is looked for in PATH, with these variables added to its
/// environment. Throws Error: not_found, or io if it cannot be run.
[[noreturn]] void become_program(std::vector<std::string> arguments,
                                 const std::map<std::string, std::string>& variables);

/// Whether the file's permissions and its file system let this process run it.
bool may_execute(const std::string& path);

/// Whether a signal comes from a fault in the program, and not from somebody who wants it gone.
bool is_crash(int signal);

}  // namespace anysm::base
