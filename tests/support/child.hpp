#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/os/system.hpp"

namespace anysm::test {

/// A forked process that runs `body` and exits with its result (99 if it throws). It is killed when
/// this object, or the thread that made it, ends. Windows has no fork: there `body` runs on a
/// thread, and a signal kills the program that it executes.
class Child {
 public:
  explicit Child(const std::function<int()>& body);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  int id() const { return id_; }
  void signal(int number) const;
  bool running();
  /// The exit status, or minus the signal that ended it.
  int wait();

 private:
  bool reap(int flags);
  int id_;
  int status_ = 0;
  struct Thread;
  std::shared_ptr<Thread> thread_;  // Windows only
};

/// Variables to set; an empty value unsets one.
using Environment = std::map<std::string, std::string>;

struct Program {
  std::vector<std::string> arguments;  // the first is the program's path
  Environment environment;
  std::string folder;  // to run in
  std::string out_file;
  std::string err_file;
  std::string in_file = "/dev/null";
};

/// A Child's body that becomes the program. Gives 127 if it cannot.
int execute(const Program& program);

/// For a Child's body. Windows has no such limit, and there it does nothing.
bool cap_address_space(size_t bytes);

/// The living processes that this one has started.
std::vector<int> children_of(int parent);
/// One of them that has become this program, or 0.
int child_named(int parent, const std::string& program);
/// False for a zombie too.
bool is_alive(int process);
/// The CPU time that a process has spent in its own code; 0 if it is gone.
double user_seconds(int process);

/// Polls until `condition` holds; false if it still does not after a minute.
inline bool eventually(const std::function<bool()>& condition) {
  for (const base::Stopwatch stopwatch; !condition();) {
    if (stopwatch.seconds() > 60) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace anysm::test
