#include <stdexcept>

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "cache/cache.hpp"
#include "probe.hpp"
#include "ptx/index/module.hpp"

namespace anysm::bench {
namespace {

// Not getrusage, whose figure includes what the parent had at the fork.
double peak_resident_bytes() {
  const std::string status = base::read_file("/proc/self/status");
  return 1024 * std::stod(status.substr(status.find("VmHWM:") + 6));
}

cache::Key numbered_key(const std::string& number) { return cache::Key().add("entry", number); }

}  // namespace

Figures index_ptx(const Arguments& arguments) {
  std::string text = base::read_file(arguments.at(0));
  wait_for_turn();
  const double before = peak_resident_bytes();
  const base::Stopwatch watch;
  const ptx::Module module = ptx::Module::parse(std::move(text), arguments[0]);
  const double seconds = watch.seconds();
  return {{"total", seconds},
          {"memory", peak_resident_bytes() - before},
          {"bytes", module.size()},
          {"kernels", module.kernels().size()}};
}

Figures fill_cache(const Arguments& arguments) {
  base::Log log(ANYSM_LOG_WARNING);
  cache::Cache store({arguments.at(0)}, log);
  const int count = std::stoi(arguments.at(1));
  const std::string payload = base::read_file(arguments.at(2));
  wait_for_turn();
  const base::Stopwatch watch;
  for (int number = 0; number < count; ++number) {
    const cache::Key key = numbered_key(std::to_string(number));
    if (!store.put(key, {"scale", "sm_90", "ptxas", {}, payload}).local)
      throw std::runtime_error("cannot fill the cache");
  }
  return {{"total", watch.seconds()}};
}

Figures hit_cache(const Arguments& arguments) {
  base::Log log(ANYSM_LOG_WARNING);
  wait_for_turn();
  const base::Stopwatch watch;
  cache::Cache store({arguments.at(0)}, log);
  if (!store.get(numbered_key(arguments.at(1)))) throw std::runtime_error("that was a miss");
  const double seconds = watch.seconds();
  return {{"total", seconds}};
}

}  // namespace anysm::bench
