#include "hooks/handles.hpp"

#include "base/per_process.hpp"

namespace anysm::hooks {

std::optional<Handle> Handles::find(const void* handle, std::shared_ptr<ShippedModule>& shipped) {
  if (!has_any_) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const auto found = known_.find(handle);
  if (found == known_.end() || !(shipped = found->second.shipped.lock())) return std::nullopt;
  Handle meaning = found->second;
  meaning.owned = nullptr;
  return meaning;
}

// Other threads may be given the same handle at the same time, and must never find it missing.
void Handles::set(const void* handle, std::optional<Handle> meaning) {
  if (!meaning) return static_cast<void>(take(handle));
  const std::lock_guard lock(mutex_);
  has_any_ = true;
  if (meaning->owned && meaning->context != nullptr) has_modules_ = true;
  std::swap(known_[handle], *meaning);  // the earlier module ends after the lock is let go
  if (known_.size() < next_sweep_) return;
  std::erase_if(known_, [](const auto& item) { return item.second.shipped.expired(); });
  next_sweep_ = 2 * known_.size() + 64;
}

std::optional<Handle> Handles::take(const void* handle) {
  if (!has_any_) return std::nullopt;
  const std::lock_guard lock(mutex_);
  auto taken = known_.extract(handle);
  return taken ? std::optional(std::move(taken.mapped())) : std::nullopt;
}

void Handles::drop_modules_of(cuda::Context context) {
  std::vector<std::shared_ptr<ShippedModule>> ended;  // after the lock is let go
  const std::lock_guard lock(mutex_);
  for (auto& [address, handle] : known_) {
    if (handle.owned && handle.context == context) ended.push_back(std::move(handle.owned));
  }
}

Handles& handles() {
  static auto* const each = new base::PerProcess<Handles>;  // unloads come while the process ends
  return each->get();
}

}  // namespace anysm::hooks
