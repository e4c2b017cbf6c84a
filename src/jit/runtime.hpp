#pragma once

#include <atomic>
#include <forward_list>
#include <map>
#include <mutex>
#include <string>

#include "base/log.hpp"
#include "base/os/files.hpp"
#include "cache/cache.hpp"
#include "compile/build_context.hpp"
#include "cuda/tools/compilers.hpp"
#include "jit/settings.hpp"
#include "jit/workers.hpp"
#include "spec/package.hpp"

// What all builds of a runtime share: its settings, log, caches, compilers and workers.
namespace anysm::jit {

struct Counters {
  std::atomic<uint64_t> hits{0};
  std::atomic<uint64_t> misses{0};
  std::atomic<uint64_t> compiles{0};
};

/// A tool as it was when it was found. NVRTC's headers count too: as wheels they are updated apart.
struct Installation {
  std::string id;
  std::map<std::string, base::FileInfo> files;  // while these are unchanged, so is `id`
};

/// What the modules of one runtime share. It needs no GPU, and making it does no I/O. Thread-safe.
class Runtime {
 public:
  /// It has compiler processes of its own, unless it is given some to share.
  explicit Runtime(Settings chosen, base::Log::Callback callback = {},
                   std::shared_ptr<cuda::Compilers> shared = {});

  /// One with other settings that shares the log's callback and the compiler processes.
  Runtime(Settings chosen, const Runtime& parent);

  /// Searched for at the first call; and again by the next build, if that search had a failure.
  const cuda::Toolchains& toolchains();
  /// Has the next call search for them again, since one may be installed by then.
  void search_again() { is_search_stale_ = true; }
  /// For a build that does not go through the cache.
  compile::BuildContext context_for(arch::Target target);
  /// Of a tool from toolchains().
  const Installation& installation(const cuda::Tool& tool) const;
  /// With ANYSM_RECORD, notes that this module was asked for. Never throws for the folder.
  void record(const spec::Package& package);

  const Settings settings;
  base::Log log;
  cache::Cache cache;
  Counters counters;
  const std::shared_ptr<cuda::Compilers> compilers;
  Workers workers;

 private:
  const cuda::Toolchains& search(bool again_after_failure);

  std::atomic<bool> is_search_stale_ = false;
  mutable std::mutex search_mutex_;
  std::forward_list<cuda::Toolchains> searches_;  // the newest first; others may still be in use
  std::map<std::string, Installation> installations_;
};

}  // namespace anysm::jit
