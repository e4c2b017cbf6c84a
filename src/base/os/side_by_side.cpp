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

}  // namespace anysm::base
