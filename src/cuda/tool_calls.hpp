#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/guest.hpp"
#include "cuda/outcome.hpp"
#include "cuda/toolchains.hpp"

// What the wrappers of NVIDIA's tools have in common.
namespace anysm::cuda {

Outcome failed(Failure failure, std::string_view log);
base::Error timeout_error(const Tool& tool, double seconds);
base::Error load_error(const Tool& tool, std::string_view why);
/// The strings as C sees them; good while they live.
std::vector<const char*> c_strings(const std::vector<std::string>& strings);

/// base::run_guest, with an Error for any end but the work's own.
void call_tool(const Tool& tool, double time_limit_seconds,
               std::function<void(base::GuestCall&)> work);

/// The one `Loaded` for a tool, made as guest work and never destroyed. A failure is not
/// remembered.
template <class Loaded>
const Loaded& load_once(const Tool& tool) {
  struct Registry {
    std::mutex mutex;
    std::map<std::string, std::unique_ptr<Loaded>> by_id;
  };
  static auto* const registry = new Registry;
  const std::lock_guard lock(registry->mutex);
  std::unique_ptr<Loaded>& loaded = registry->by_id[tool.id];
  if (!loaded)
    call_tool(tool, 0, [&](base::GuestCall&) { loaded = std::make_unique<Loaded>(tool); });
  return *loaded;
}

}  // namespace anysm::cuda
