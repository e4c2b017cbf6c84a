#include "cache/thread_gate.hpp"

namespace anysm::cache {

std::shared_ptr<const void> ThreadGate::enter(base::Digest key,
                                              const std::function<bool()>& give_up) {
  const std::shared_ptr<State> state = shared_.get().state;
  const auto try_to_take = [&] {
    std::unique_lock lock(state->mutex);
    return state->freed.wait_for(lock, std::chrono::milliseconds(50),
                                 [&] { return state->held.insert(key).second; });
  };
  while (!try_to_take()) {
    if (give_up && give_up()) return nullptr;
  }
  return {state.get(), [state, key](const void* /*token*/) {
            const std::lock_guard lock(state->mutex);
            state->held.erase(key);
            state->freed.notify_all();
          }};
}

}  // namespace anysm::cache
