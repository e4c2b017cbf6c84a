#include "jit/workers.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/os/lifetime.hpp"
#include "base/os/system.hpp"
#include "base/os/threads.hpp"

namespace anysm::jit {

struct Workers::Pool {
  struct Task {
    TaskGroup* group;
    std::function<void()> work;
  };

  bool is_inherited() const { return forks != base::fork_count(); }

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      ++waiting;
      has_work.wait(lock, [&] { return stopping || !queue.empty(); });
      --waiting;
      if (queue.empty()) return;
      Task task = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      std::exception_ptr failure;
      try {
        if (!base::exit_has_begun()) task.work();
      } catch (...) {
        failure = std::current_exception();
      }
      task.work = nullptr;
      lock.lock();
      if (!task.group->failure_) task.group->failure_ = std::move(failure);
      --task.group->pending_;
      progress.notify_all();
    }
  }

  size_t limit = 1;
  unsigned forks = base::fork_count();
  std::mutex mutex;
  std::condition_variable has_work;
  std::condition_variable progress;
  std::deque<Task> queue;
  std::vector<std::thread> threads;
  size_t waiting = 0;
  bool stopping = false;
};

Workers::Pool& Workers::pool() {
  Pool* known = pool_;
  if (known != nullptr && !known->is_inherited()) return *known;
  auto fresh = std::make_unique<Pool>();
  fresh->limit = limit_ != 0 ? limit_ : base::usual_job_count();
  return pool_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

Workers::~Workers() {
  Pool* const pool = pool_;
  if (pool == nullptr || pool->is_inherited()) return;
  {
    const std::lock_guard lock(pool->mutex);
    pool->stopping = true;
  }
  pool->has_work.notify_all();
  for (std::thread& thread : pool->threads) thread.join();
  delete pool;
}

bool TaskGroup::idle() const {
  const Workers::Pool* const pool = pool_;
  return pending_ == 0 || (pool != nullptr && pool->is_inherited());
}

TaskGroup::~TaskGroup() {
  Workers::Pool* pool = pool_;
  if (pool == nullptr || pool->is_inherited()) return;
  std::unique_lock lock(pool->mutex);
  closing_ = true;
  pending_ -= std::erase_if(pool->queue, [&](const auto& task) { return task.group == this; });
  pool->progress.wait(lock, [&] { return idle(); });
}

void TaskGroup::run(std::function<void()> task) {
  Workers::Pool& pool = workers_.pool();
  const std::lock_guard lock(pool.mutex);
  if (pool_.exchange(&pool) != &pool) pending_ = 0;  // those of the process that forked this one
  if (closing_) return;
  if (pool.waiting <= pool.queue.size() && pool.threads.size() < pool.limit) {
    try {
      pool.threads.reserve(pool.threads.size() + 1);
      pool.threads.push_back(base::start_thread([&pool] { pool.serve(); }));
    } catch (const std::system_error&) {
      if (pool.threads.empty()) throw;  // otherwise those that there are will get to it
    }
  }
  pool.queue.push_back({this, std::move(task)});
  ++pending_;
  pool.has_work.notify_one();
}

void TaskGroup::wait() {
  Workers::Pool* pool = pool_;
  if (pool != nullptr && pool->is_inherited() && pending_ != 0) {
    throw base::Error(ANYSM_ERROR_FORKED,
                      "the work in the background belongs to the process that forked this one",
                      "wait for it before the fork, or start the child as a new program");
  }
  if (pool == nullptr || pool->is_inherited()) return;
  std::unique_lock lock(pool->mutex);
  pool->progress.wait(lock, [&] { return idle(); });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace anysm::jit
