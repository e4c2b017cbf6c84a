#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jit/entry/payload.hpp"
#include "jit/entry/usability.hpp"

// Finds and stores the cache entries of one module for one target.
namespace anysm::jit {

/// Where something came from, and what that took.
struct Trace {
  std::string origin = "compiled";  // or "cache", "read-only", "remote"
  std::string miss{};               // what changed in the key, if it was compiled
  bool stored = true;               // false if it was compiled and no store took it
  bool in_folder = false;           // the writable folder had it, or took it
  /// A tool failed on the way, so this may not be the best choice, and it was not stored.
  std::optional<base::Error> failure{};
  double cache_seconds = 0;
  double compile_seconds = 0;
  double assemble_seconds = 0;

  bool compiled() const { return origin == "compiled"; }
};

/// A BuiltModule or a Binary with its place in the cache.
template <class Value>
struct Cached : Payload<Value> {
  cache::Key key{};
  Trace trace{};
  size_t key_index = 0;  // which of the keys asked for
};

using CachedModule = Cached<compile::BuiltModule>;

/// What a look-up came to.
template <class Value>
struct Found {
  std::optional<Cached<Value>> usable;
  std::optional<Cached<Value>> standby;  // see Use::unless_bettered
  std::vector<cache::Key> taken;         // see Use::other_compiler
};

/// The cache as one module sees it, for one target and purpose. Thread-safe.
class BuildCache {
 public:
  explicit BuildCache(Asker asker) : asker_(asker) {}

  /// Tries the keys in turn until one is usable. A binary must be of this `module`.
  template <class Value>
  void find(const std::vector<cache::Key>& keys, cache::Reach reach, Found<Value>& found,
            const CachedModule* module = nullptr) const;
  /// Notes in the trace how that went.
  template <class Value>
  void store(Cached<Value>& built) const;
  /// Whether the module under `key` loads on a driver on which `successor` would not.
  bool serves_older_drivers(const cache::Key& key, const compile::BuiltModule& successor) const;

 private:
  Asker asker_;
};

}  // namespace anysm::jit
