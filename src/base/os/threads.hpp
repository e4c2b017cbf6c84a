#pragma once

#include <functional>
#include <thread>

// anysm's threads block the signals that are sent to the process, so that the host's handlers run
// on the host's threads.
namespace anysm::base {

/// Throws std::system_error, as std::thread does.
std::thread start_thread(std::function<void()> work);

/// Calls `work` with each number below `count`, on threads of their own as far as there are any,
/// and waits for all. It must not throw.
void run_side_by_side(size_t count, const std::function<void(size_t)>& work);

/// Calls `work` with each number below `count`, on up to `threads` threads, which take the numbers
/// in turn. It stops at an exception, and throws that.
void share_out(size_t count, unsigned threads, const std::function<void(size_t)>& work);

/// A detached thread with the stack that a compiler needs, and the C locale. False if the system
/// has no thread or no address space left.
bool start_compiler_thread(std::function<void()> work);

/// Keeps SIGPIPE from this thread for a scope. Some TLS libraries raise it, and libcurl's own cure
/// changes the process's handler.
class SwallowedSigpipe {
 public:
  SwallowedSigpipe();
  ~SwallowedSigpipe();
  SwallowedSigpipe(const SwallowedSigpipe&) = delete;
  SwallowedSigpipe& operator=(const SwallowedSigpipe&) = delete;

 private:
  bool was_blocked_ = false;
};

}  // namespace anysm::base
