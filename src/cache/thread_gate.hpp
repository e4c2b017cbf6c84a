#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "base/hash.hpp"
#include "base/per_process.hpp"

namespace anysm::cache {

/// Lets one thread at a time through for each key. It needs no folder, and wakes waiters at once.
class ThreadGate {
 public:
  /// Holds the key until the result is destroyed, which may be after the gate. Null if `give_up`
  /// said so.
  std::shared_ptr<const void> enter(base::Digest key, const std::function<bool()>& give_up);

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable freed;
    std::set<base::Digest> held;
  };
  struct Shared {
    std::shared_ptr<State> state = std::make_shared<State>();
  };
  base::PerProcess<Shared> shared_;  // a forked child lacks the threads that hold keys
};

}  // namespace anysm::cache
