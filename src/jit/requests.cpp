#include "jit/requests.hpp"

#include <algorithm>

#include "jit/entry/keys.hpp"

namespace anysm::jit {

CachedBuild::ModuleRequest::ModuleRequest(CachedBuild& owner)
    : owner_(owner), request_(request_key(owner.module_key_, owner.target_)) {}

Found<compile::BuiltModule> CachedBuild::ModuleRequest::find(cache::Reach reach) const {
  const arch::Target& target = owner_.target_;
  Result found;
  std::vector<cache::Key> keys;
  // A hit should not pay for the rarer keys, and the remote store should get all in one go.
  for (const std::string& slot : slots_for(target)) {
    keys.push_back(slot_key(request_, slot));
    if (reach != cache::Reach::folders) continue;
    owner_.cache_.find(keys, reach, found);
    if (found.usable) return found;
    keys.clear();
  }
  // A GPU also runs what was warmed for its SM with a suffix.
  for (const char suffix : {'a', 'f'}) {
    arch::Target suffixed = target;
    suffixed.sm.suffix = suffix;
    if (owner_.purpose_ != Purpose::run || !arch::try_parse_sm(suffixed.sm.name())) continue;
    for (const std::string& slot : slots_for(target)) {
      keys.push_back(slot_key(request_key(owner_.module_key_, suffixed), slot));
    }
  }
  if (!keys.empty()) owner_.cache_.find(keys, reach, found);
  if (found.usable || found.taken.empty() || owner_.purpose_ == Purpose::warm) return found;

  keys.clear();  // a compiler whose slot another one holds has a slot of its own
  for (const cuda::Tool& tool : owner_.runtime_.toolchains().tools) {
    keys.push_back(slot_key(request_, tool.id));
  }
  if (!keys.empty()) owner_.cache_.find(keys, reach, found);
  return found;
}

CachedModule CachedBuild::ModuleRequest::build(compile::BuildContext& context,
                                               const std::vector<cache::Key>& taken) {
  compile::BuildResult result = compile::build_module(owner_.package_->spec(), context);
  split_ = std::move(result.split);
  cache::Key key = key_for(result.built, context.record, taken);
  CachedModule built{{std::move(result.built)}, std::move(key)};
  built.trace.miss = owner_.explain_miss(built.key, !taken.empty());
  return built;
}

cache::Key CachedBuild::ModuleRequest::key_for(const Value& built,
                                               const compile::BuildRecord& record,
                                               const std::vector<cache::Key>& taken) const {
  cache::Key key = slot_key(request_, slot_of(built));
  if (owner_.purpose_ == Purpose::warm) {
    const bool must_stay = needs_driver(built) && owner_.cache_.serves_older_drivers(key, built);
    return must_stay ? slot_key(request_, own_ptx_slot(owner_.target_)) : key;
  }
  const bool is_taken = std::find(taken.begin(), taken.end(), key) != taken.end();
  return is_taken && !record.used.empty() ? slot_key(request_, record.used[0].id) : key;
}

void CachedBuild::ModuleRequest::keep(CachedModule module) {
  // The index of the PTX goes with the choice that it was made for, so both are set together.
  const std::lock_guard lock(owner_.split_mutex_);
  if (is_known()) {
    spare = std::move(module);
    return;
  }
  if (module.trace.compiled()) owner_.split_ = std::move(split_);
  owner_.keep(std::move(module));
}

CachedBuild::BinaryRequest::BinaryRequest(CachedBuild& owner, const Groups& groups)
    : owner_(owner),
      module_(*owner.known_module()),
      candidates_{groups},
      keys_{binary_key(module_.key, groups)} {}

Found<compile::Binary> CachedBuild::BinaryRequest::find(cache::Reach reach) {
  Result found;
  if (keys_.size() == 1 && reach == cache::Reach::folders) {  // a hit should not pay for long keys
    owner_.cache_.find(keys_, reach, found, &module_);
    if (found.usable) return found;
  }
  add_larger_candidates();
  owner_.cache_.find(keys_, reach, found, &module_);
  return found;
}

void CachedBuild::BinaryRequest::add_larger_candidates() {
  if (keys_.size() > 1) return;
  Groups batch = module_.value.batch_with(candidates_[0].front());
  if (candidates_[0].back() <= batch.back()) candidates_.push_back(std::move(batch));
  candidates_.push_back(module_.value.all_groups());
  candidates_.erase(std::unique(candidates_.begin(), candidates_.end()), candidates_.end());
  while (keys_.size() < candidates_.size())
    keys_.push_back(binary_key(module_.key, candidates_[keys_.size()]));
}

Cached<compile::Binary> CachedBuild::BinaryRequest::build(
    compile::BuildContext& context, const std::vector<cache::Key>& /*taken*/) const {
  try {
    Cached<Value> built{{owner_.split()->build(module_.value, candidates_.front(), context)},
                        key()};
    built.choice = choice_of(module_.value);
    built.trace.failure = module_.trace.failure;
    return built;
  } catch (const base::Error& error) {
    throw compile::cannot_build(owner_.name(), context.target, error);
  }
}

void CachedBuild::BinaryRequest::keep(Cached<Value> binary) {
  Groups groups = candidates_.at(binary.key_index);
  kept = owner_.keep(std::move(binary), std::move(groups));
}

}  // namespace anysm::jit
