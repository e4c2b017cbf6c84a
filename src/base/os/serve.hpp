#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

// The child's side of a Process that was started from memory.
namespace anysm::base {

/// The exit statuses with which such a child says why it died.
inline constexpr int kExitOutOfStack = 101;
inline constexpr int kExitOutOfMemory = 102;

struct Served {
  std::string answer;
  int idle_seconds = 0;  // how long to wait for the next message
};

/// The whole of its main(). For each message it sends an empty receipt, and then what `serve`
/// gives, which runs on a compiler's stack. It exits when it has been idle, and at once when the
/// host ends or hangs up.
[[noreturn]] void serve_host(char** arguments,
                             const std::function<Served(std::string_view message)>& serve);

/// Names the one folder that serve_host() deletes when it exits.
void delete_at_end(const std::string& folder);

/// Call it once, after the process has loaded its first library. From then on a mapping of a
/// gibibyte or more lands at the same address whatever smaller ones have come and gone. Gives a
/// number that two processes share if they have that library, and such a mapping, at the same
/// addresses; 0 if this process's addresses are not fixed.
uint64_t settle_addresses();

/// It gets a function that says whether the lock's file is still there.
using CopysWork = std::function<void(const std::function<bool()>& has_lock)>;

/// Runs `work` in a copy of this process, which has a low priority, holds the system's lock on
/// a file with `label` in it, and goes on when this process has ended. It is killed
/// after two minutes. Gives its number; 0 if somebody else has the lock, or no copy can be made.
int start_copy(const std::string& lock, std::string_view label, const CopysWork& work);
/// Does nothing if it has ended.
void kill_copy(int number);

/// Without exit handlers, from any thread.
[[noreturn]] void end_serving(int status);

}  // namespace anysm::base
