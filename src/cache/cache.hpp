#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/log.hpp"
#include "cache/entry.hpp"
#include "cache/header_place.hpp"
#include "cache/key.hpp"
#include "cache/options.hpp"

namespace anysm::cache {

enum class Origin { read_only, local, remote };
/// "read-only", "local" or "remote".
const char* origin_name(Origin origin);

struct Hit {
  Entry entry;
  Origin origin = Origin::local;
  size_t key_index = 0;  // which of the keys asked for
};

/// Which stores a look-up asks.
enum class Reach { folders, everywhere };

/// Where `put` managed to keep an entry.
struct Stored {
  bool local = false;
  bool remote = false;
};

/// What stays the same from one build of a module to the next: its entries' name and target.
struct Subject {
  std::string name;
  std::string target;
};

/// The right to build one key, until it is destroyed or reset, on any thread.
using Lock = std::shared_ptr<const void>;

/// The read-only folders, the writable folder and the remote store as one. Thread-safe. No trouble
/// with a store is ever thrown: it is a warning, once, and a miss. The usual order is
///   get(keys, accept, Reach::folders), lock(key), get(keys, accept), build, put(key, entry).
class Cache {
 public:
  /// Whether the caller can use a hit; if not, the search goes on. It may take the payload. What
  /// it throws passes through.
  using Accept = std::function<bool(Hit&)>;

  /// Does no I/O and starts no thread. `log` must outlive the cache.
  Cache(Options options, base::Log& log);
  ~Cache();
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  std::optional<Hit> get(const Key& key) { return get({&key, 1}); }
  /// Tries each key in turn in the read-only folders and the writable one, and only then all keys
  /// at once in the remote store. An accepted remote entry is kept in the writable folder.
  std::optional<Hit> get(std::span<const Key> keys, const Accept& accept = {},
                         Reach reach = Reach::everywhere, Effort effort = Effort::quick);
  /// Stores in the writable folder and, if writing to it is on, in the remote store.
  Stored put(const Key& key, Entry entry, Effort effort = Effort::quick);
  /// Whether the writable folder has a file for this key.
  bool holds(const Key& key);
  /// Sends an entry that `get` found in a folder to the remote store, if writing to it is on.
  bool upload(const Entry& entry);
  /// Deletes the writable folder's entry, for one that turned out to be unusable.
  void drop(const Key& key);

  /// Waits until no other thread or process builds `key`; look the key up again afterwards. A live
  /// holder is waited for however long it takes, a dead one not at all, and a stopped one for
  /// Options::lock_patience. Null only if `give_up`, which is polled while waiting, said so.
  Lock lock(const Key& key, const std::function<bool()>& give_up = {});

  /// How `key` differs from the last key that was put under this subject; empty if there was none,
  /// or if it was the same key.
  std::vector<std::string> explain_miss(const Subject& subject, const Key& key,
                                        const Phrases& phrases = {});

  /// Nothing if the writable folder is to hold no such precompiled header.
  std::optional<HeaderPlace> header_place(base::Digest start, base::Digest key, base::Limit limit);

  const Options& options() const;

 private:
  struct Stores;
  std::unique_ptr<Stores> stores_;
};

}  // namespace anysm::cache
