#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>

// The threads that build in the background.
namespace anysm::jit {

/// Threads that start when there is work for them. Its task groups must go before it does.
class Workers {
 public:
  /// With a limit of 0, one thread for each core, but at most one for each GiB of memory.
  explicit Workers(unsigned limit) : limit_(limit) {}
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

 private:
  friend class TaskGroup;
  struct Pool;

  Pool& pool();

  unsigned limit_;
  std::atomic<Pool*> pool_ =
      nullptr;  // owned, but left alone in a forked child, where its threads are gone
};

/// Tasks that are waited for together. Thread-safe; a task may add more.
class TaskGroup {
 public:
  explicit TaskGroup(Workers& workers) : workers_(workers) {}
  /// Drops the tasks that have not begun, and waits for the others.
  ~TaskGroup();
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  void run(std::function<void()> task);
  /// True too in a forked child, which lacks the threads of the tasks that were under way.
  bool idle() const;
  /// Waits until idle, then throws what the first task to fail since the last wait threw. Throws
  /// Error (forked) in a child that was forked while tasks were under way.
  void wait();

 private:
  friend struct Workers::Pool;

  Workers& workers_;
  std::atomic<size_t> pending_{0};
  std::atomic<Workers::Pool*> pool_{nullptr};  // set by the first task
  // Under the pool's mutex:
  std::exception_ptr failure_;
  bool closing_ = false;
};

}  // namespace anysm::jit
