#include "cache/cache.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"
#include "cache/eviction.hpp"
#include "cache/layout.hpp"
#include "cache/local_store.hpp"
#include "cache/remote_address.hpp"
#include "cache/remote_store.hpp"
#include "cache/thread_gate.hpp"

namespace anysm::cache {

struct Cache::Stores {
  Stores(Options given, base::Log& given_log)
      : options(std::move(given)), log(given_log), remote(options.remote) {
    for (const std::string& path : options.read_only) read_only.push_back(Folder::read_only(path));
    if (auto folder = Folder::writable(options)) local.emplace(std::move(*folder), options);
  }

  // The barrier between a store's trouble and the caller: one warning a topic, and an empty result.
  template <class Action>
  auto guarded(std::string_view topic, Action action) -> decltype(action()) {
    try {
      return action();
    } catch (const base::Error& error) {
      log.warn_once(base::format("cache {}", topic), base::format("cache: {}", error.what()));
    } catch (const std::bad_alloc&) {
      log.warn_once("cache memory", "cache: an entry does not fit in memory");
    }
    return {};
  }

  template <class Action>
  auto with_local(Action action) -> decltype(action()) {
    return guarded("local",
                   [&] { return local && local->usable() ? action() : decltype(action()){}; });
  }

  std::optional<Entry> decode(std::optional<std::string> bytes, base::Digest key, Origin origin,
                              const std::string& place);
  std::optional<Entry> read(const Folder& folder, base::Digest key, Origin origin);
  std::optional<Hit> from_folders(std::span<const Key> keys, const Accept& accept);
  std::optional<Hit> from_remote(std::span<const Key> keys, const Accept& accept, Effort effort);
  bool put_local(const Entry& entry, std::string_view bytes);
  bool put_remote(const Entry& entry, std::string_view bytes, Effort effort);
  void warn_of_missing_folders();

  Options options;
  base::Log& log;
  std::vector<Folder> read_only;
  std::optional<LocalStore> local;
  RemoteStore remote;
  ThreadGate gate;
  std::atomic<bool> looked_for_folders = false;
};

namespace {

std::optional<Hit> offer(std::optional<Entry> entry, Origin origin, size_t key_index,
                         const Cache::Accept& accept) {
  if (!entry) return std::nullopt;
  Hit hit{std::move(*entry), origin, key_index};
  if (accept && !accept(hit)) return std::nullopt;
  return hit;
}

}  // namespace

const char* origin_name(Origin origin) {
  return origin == Origin::read_only ? "read-only" : origin == Origin::local ? "local" : "remote";
}

std::optional<Entry> Cache::Stores::decode(std::optional<std::string> bytes, base::Digest key,
                                           Origin origin, const std::string& place) {
  if (!bytes) return std::nullopt;
  try {
    return decode_entry(std::move(*bytes), key);
  } catch (const base::Error& error) {
    const std::string message =
        base::format("cache: the entry {} in {} is not used: {}", key.hex(), place, error.cause());
    if (error.code() == ANYSM_ERROR_UNSUPPORTED) {
      log.info(message);
    } else {
      log.warn_once("cache damage " + place, message);
      if (origin == Origin::local) local->drop(key.hex());
    }
    return std::nullopt;
  }
}

std::optional<Entry> Cache::Stores::read(const Folder& folder, base::Digest key, Origin origin) {
  return decode(folder.read(Kind::entry, key.hex()), key, origin, folder.path());
}

std::optional<Hit> Cache::Stores::from_folders(std::span<const Key> keys, const Accept& accept) {
  for (size_t index = 0; index < keys.size(); ++index) {
    const base::Digest key = keys[index].digest();
    for (const Folder& folder : read_only) {
      auto entry = guarded(folder.path(), [&] { return read(folder, key, Origin::read_only); });
      if (auto hit = offer(std::move(entry), Origin::read_only, index, accept)) return hit;
    }
    auto entry = with_local([&] { return read(local->folder(), key, Origin::local); });
    if (auto hit = offer(std::move(entry), Origin::local, index, accept)) return hit;
  }
  warn_of_missing_folders();
  return std::nullopt;
}

std::optional<Hit> Cache::Stores::from_remote(std::span<const Key> keys, const Accept& accept,
                                              Effort effort) {
  if (options.remote.url.empty()) return std::nullopt;
  std::vector<std::string> hexes;
  hexes.reserve(keys.size());
  for (const Key& key : keys) hexes.push_back(key.digest().hex());
  RemoteStore::Lookup lookup(remote, std::move(hexes), effort);
  while (auto answer = guarded("remote", [&] { return lookup.next(); })) {
    auto entry = decode(std::move(answer->bytes), keys[answer->index].digest(), Origin::remote,
                        public_url(options.remote.url));
    if (!entry) lookup.reject_answer();
    if (auto hit = offer(entry, Origin::remote, answer->index, accept)) {
      put_local(*entry, encode_entry(*entry));
      return hit;
    }
  }
  return std::nullopt;
}

bool Cache::Stores::put_local(const Entry& entry, std::string_view bytes) {
  if (!local && !options.folder) {
    log.warn_once("cache local",
                  "cache: nothing is kept on disk, because HOME is not set\n  fix: set "
                  "ANYSM_CACHE_DIR to a writable folder, or to none");
  }
  return with_local([&] {
    local->put(entry, bytes);
    return true;
  });
}

bool Cache::Stores::put_remote(const Entry& entry, std::string_view bytes, Effort effort) {
  return guarded("upload", [&] { return remote.put(entry.key.digest().hex(), bytes, effort); });
}

// A mistyped folder would otherwise show only as slow starts.
void Cache::Stores::warn_of_missing_folders() {
  if (looked_for_folders.exchange(true)) return;
  for (const Folder& folder : read_only) {
    if (base::is_folder(folder.path())) continue;
    log.warn_once(
        "cache " + folder.path(),
        base::format("cache: there is no read-only folder '{}'\n  fix: check ANYSM_CACHE_READ_ONLY",
                     folder.path()));
  }
}

Cache::Cache(Options options, base::Log& log)
    : stores_(std::make_unique<Stores>(std::move(options), log)) {
  for (const std::string& problem : stores_->options.problems) log.warn_once(problem, problem);
}

Cache::~Cache() = default;

std::optional<Hit> Cache::get(std::span<const Key> keys, const Accept& accept, Reach reach,
                              Effort effort) {
  std::optional<Hit> hit = stores_->from_folders(keys, accept);
  if (hit || reach == Reach::folders) return hit;
  return stores_->from_remote(keys, accept, effort);
}

Stored Cache::put(const Key& key, Entry entry, Effort effort) {
  entry.key = key;
  const std::string bytes = encode_entry(entry);
  if (bytes.size() > kMaxEntrySize) {
    stores_->log.warn_once(
        "cache size", base::format("cache: '{}' is over the limit of {} for one entry", entry.name,
                                   format_size(kMaxEntrySize)));
    return {};
  }
  return {stores_->put_local(entry, bytes), stores_->put_remote(entry, bytes, effort)};
}

bool Cache::upload(const Entry& entry) {
  return options().remote.write && stores_->put_remote(entry, encode_entry(entry), Effort::quick);
}

bool Cache::holds(const Key& key) {
  return stores_->with_local([&] {
    return base::is_file(path_in(stores_->local->folder().path(), Kind::entry, key.digest().hex()));
  });
}

void Cache::drop(const Key& key) {
  stores_->with_local([&] {
    stores_->local->drop(key.digest().hex());
    return true;
  });
}

Lock Cache::lock(const Key& key, const std::function<bool()>& give_up) {
  struct Held {
    std::shared_ptr<const void> among_threads;
    std::unique_ptr<base::FileLock> among_processes;
  };
  const base::Digest digest = key.digest();
  auto held = std::make_shared<Held>();
  held->among_threads = stores_->gate.enter(digest, give_up);
  if (!held->among_threads) return nullptr;
  bool gave_up = false;
  held->among_processes = stores_->with_local([&] {
    return stores_->local->lock(digest.hex(), [&] { return gave_up = give_up && give_up(); });
  });
  return gave_up ? nullptr : held;
}

std::vector<std::string> Cache::explain_miss(const Subject& subject, const Key& key,
                                             const Phrases& phrases) {
  const auto last = stores_->with_local([&] { return stores_->local->last_key(subject); });
  return last ? differences(*last, key, phrases) : std::vector<std::string>();
}

std::optional<HeaderPlace> Cache::header_place(base::Digest start, base::Digest key,
                                               base::Limit limit) {
  return stores_->with_local([&] {
    return place_for_header(stores_->local->folder(), options().max_size, start, key, limit);
  });
}

const Options& Cache::options() const { return stores_->options; }

}  // namespace anysm::cache
