#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <vector>

#include "base/os/threads.hpp"

namespace anysm::base {

void run_side_by_side(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (size_t part = 1; part < count; ++part) {
    try {
      threads.push_back(start_thread([&work, part] { work(part); }));
    } catch (const std::system_error&) {
      work(part);
    }
  }
  if (count > 0) work(0);
  for (std::thread& thread : threads) thread.join();
}

void share_out(size_t count, unsigned threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> failures(std::min<size_t>(count, threads));
  run_side_by_side(failures.size(), [&](size_t thread) {
    try {
      for (size_t item = next++; item < count; item = next++) work(item);
    } catch (...) {
      failures[thread] = std::current_exception();
      next = count;
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace anysm::base
