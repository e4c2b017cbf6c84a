#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "compile/build_module.hpp"
#include "jit/build_cache.hpp"

// Every way in comes through here: launches, `compile`, `check` and `warm`. That is why a check is
// true and a warmed cache hits. A module is found or built first. If it is split, each of its
// binaries is then found or built in the same way, when it is needed.
namespace anysm::jit {

using compile::Groups;

/// A binary, and the groups of its module that it holds.
struct CachedBinary {
  std::shared_ptr<const compile::Binary> binary;
  Groups groups;
  Trace trace;
  cache::Key key;
  std::string log;  // of its own assembler, if the module is split
};

/// What the caller adds to a build. None of it is used on a cache hit.
struct BuildHooks {
  std::function<void(arch::Target&)> add_names{};  // from a live GPU
  compile::DriverLink link{};
  const std::atomic<bool>* cancelled = nullptr;
  compile::Precompile precompile_headers = compile::Precompile::no;
};

/// One module for one target, through the cache. Thread-safe. What it has found or built it keeps;
/// an error it does not.
class CachedBuild : public std::enable_shared_from_this<CachedBuild> {
 public:
  CachedBuild(Runtime& runtime, std::shared_ptr<const spec::Package> package, arch::Target target,
              Purpose purpose, BuildHooks hooks = {});

  /// For another package, with the same target, purpose and hooks.
  std::shared_ptr<CachedBuild> sibling(std::shared_ptr<const spec::Package> package) const;

  /// These may compile, and throw Error. The first makes the module known.
  void find_or_build();
  /// A binary with at least these groups, which for a module that is not split must be one.
  std::shared_ptr<const CachedBinary> find_or_build(const Groups& groups);
  /// Builds a binary anew, for a cached one that the driver refused. Null if it came out different.
  std::shared_ptr<const CachedBinary> rebuild(const CachedBinary& refused);

  /// The same without compiling: false or null unless a cache has it. For a binary, the module
  /// must be known.
  bool find();
  std::shared_ptr<const CachedBinary> find(const Groups& groups);

  /// These are of the module, which must be known.
  const compile::BuiltModule& module() const { return known_module()->value; }
  const Trace& trace() const { return known_module()->trace; }
  const cache::Key& key() const { return known_module()->key; }
  const std::string& log() const { return known_module()->log; }
  /// Empty unless a foreign header has been edited since the module was built. Each edit gives
  /// another text.
  std::string edited_headers() const;

  /// Of a split module. It may have to index the PTX again.
  std::shared_ptr<const compile::SplitPtx> split();

  Runtime& runtime() const { return runtime_; }
  const spec::Package& package() const { return *package_; }
  const std::string& name() const { return package_->summary().name; }
  const arch::Target& target() const { return target_; }
  /// The target, with its names.
  arch::Target named_target() const;
  /// The tools and the target as a build would get them.
  compile::BuildContext new_context();

 private:
  class ModuleRequest;
  class BinaryRequest;

  /// The pipeline itself. With `refresh`, no cache is asked.
  template <class Request>
  void find_or_build(Request& request, bool refresh);
  template <class Request>
  auto build_and_store(Request& request, typename Request::Result found);

  const CachedModule* known_module() const { return module_.load(std::memory_order_acquire); }
  std::shared_ptr<const CachedBinary> known_binary(const Groups& groups);
  void keep(CachedModule module);
  std::shared_ptr<const CachedBinary> keep(Cached<compile::Binary> binary, Groups groups);
  cache::Lock lock(const cache::Key& key);
  std::string explain_miss(const cache::Key& key, bool other_compiler);

  Runtime& runtime_;
  std::shared_ptr<const spec::Package> package_;
  arch::Target target_;
  Purpose purpose_;
  BuildHooks hooks_;
  BuildCache cache_;
  cache::Key module_key_;

  std::mutex mutex_;
  std::shared_ptr<const CachedModule> module_owner_;  // set once
  std::atomic<const CachedModule*> module_ = nullptr;
  std::vector<std::shared_ptr<const CachedBinary>> binaries_;  // by group
  std::mutex split_mutex_;
  std::shared_ptr<const compile::SplitPtx> split_;
};

}  // namespace anysm::jit
