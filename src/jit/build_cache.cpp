#include "jit/build_cache.hpp"

#include "base/os/system.hpp"

namespace anysm::jit {
namespace {

// The first format names no choice, so its binaries go with its modules only.
bool belongs_to(const CachedModule& module, const BuiltWith& with, base::Digest choice) {
  if (with.generation < module.with.generation) return false;  // it may have a fault
  return with.format == 1 ? module.with.format == 1 : choice == choice_of(module.value);
}

cache::Effort effort_of(const Asker& asker) {
  return asker.purpose == Purpose::warm ? cache::Effort::thorough : cache::Effort::quick;
}

}  // namespace

template <class Value>
void BuildCache::find(const std::vector<cache::Key>& keys, cache::Reach reach, Found<Value>& found,
                      const CachedModule* module) const {
  const base::Stopwatch watch;
  Runtime& runtime = asker_.runtime;
  const auto accept = [&](cache::Hit& hit) {
    Cached<Value> entry;
    if (!read_payload<Value>(hit.entry.payload, entry)) return false;
    if (module != nullptr && !belongs_to(*module, entry.with, entry.choice)) return false;
    const Use use = usability(entry.value, entry.with, asker_);
    if (use == Use::other_compiler) found.taken.push_back(keys[hit.key_index]);
    if (use != Use::yes && (use != Use::unless_bettered || found.standby)) return false;
    entry.key = keys[hit.key_index];
    entry.key_index = hit.key_index;
    entry.trace.origin =
        hit.origin == cache::Origin::local ? "cache" : cache::origin_name(hit.origin);
    entry.trace.in_folder = hit.origin == cache::Origin::local;
    (use == Use::yes ? found.usable : found.standby) = std::move(entry);
    return use == Use::yes;
  };
  const std::optional<cache::Hit> hit = runtime.cache.get(keys, accept, reach, effort_of(asker_));
  if (!hit) return;
  ++runtime.counters.hits;
  if (asker_.purpose == Purpose::warm && hit->origin != cache::Origin::remote &&
      (!found.usable->with.portable || runtime.settings.cache.remote.write)) {
    store(*found.usable);
  }
  found.usable->trace.cache_seconds = watch.seconds();
}

template <class Value>
void BuildCache::store(Cached<Value>& built) const {
  const base::Stopwatch watch;
  const bool warms = asker_.purpose == Purpose::warm;
  if (warms) built.with.make_portable();
  cache::Entry entry{asker_.package.summary().name,
                     asker_.target.sm.name(),
                     built.value.compiler.text(),
                     {},
                     write_payload<Value>(built)};
  const cache::Stored stored =
      asker_.runtime.cache.put(built.key, std::move(entry), effort_of(asker_));
  const bool must_upload = warms && asker_.runtime.settings.cache.remote.write;
  built.trace.stored = must_upload ? stored.remote : stored.local || stored.remote;
  built.trace.in_folder = stored.local;
  built.trace.cache_seconds += watch.seconds();
}

bool BuildCache::serves_older_drivers(const cache::Key& key,
                                      const compile::BuiltModule& successor) const {
  const std::optional<cache::Hit> hit =
      asker_.runtime.cache.get({&key, 1}, {}, cache::Reach::everywhere, effort_of(asker_));
  Payload<compile::BuiltModule> held;
  return hit && read_payload(hit->entry.payload, held) &&
         held.value.lowest_driver < successor.lowest_driver;
}

template void BuildCache::find(const std::vector<cache::Key>&, cache::Reach,
                               Found<compile::BuiltModule>&, const CachedModule*) const;
template void BuildCache::find(const std::vector<cache::Key>&, cache::Reach,
                               Found<compile::Binary>&, const CachedModule*) const;
template void BuildCache::store(CachedModule&) const;
template void BuildCache::store(Cached<compile::Binary>&) const;

}  // namespace anysm::jit
