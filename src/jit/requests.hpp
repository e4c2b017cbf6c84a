#pragma once

#include "jit/cached_build.hpp"

// The two things that CachedBuild::find_or_build is asked for. Each says which keys may hold it,
// how it is built, and how it is kept once it is there. For cached_build.cpp only.
namespace anysm::jit {

class CachedBuild::ModuleRequest {
 public:
  using Value = compile::BuiltModule;
  using Result = Found<Value>;

  explicit ModuleRequest(CachedBuild& owner);

  /// The one to lock.
  const cache::Key& key() const { return request_; }
  bool is_known() const { return owner_.known_module() != nullptr; }
  Result find(cache::Reach reach) const;
  Cached<Value> build(compile::BuildContext& context, const std::vector<cache::Key>& taken);
  void keep(Cached<Value> module);

  /// What was built, if another module was known already.
  std::optional<CachedModule> spare;

 private:
  cache::Key key_for(const Value& built, const compile::BuildRecord& record,
                     const std::vector<cache::Key>& taken) const;

  CachedBuild& owner_;
  cache::Key request_;
  std::shared_ptr<const compile::SplitPtx> split_;
};

/// For a module that is split.
class CachedBuild::BinaryRequest {
 public:
  using Value = compile::Binary;
  using Result = Found<Value>;

  BinaryRequest(CachedBuild& owner, const Groups& groups);

  cache::Key key() const { return keys_.front(); }
  bool is_known() { return (kept = owner_.known_binary(candidates_.front())) != nullptr; }
  Result find(cache::Reach reach);
  Cached<Value> build(compile::BuildContext& context, const std::vector<cache::Key>& taken) const;
  void keep(Cached<Value> binary);

  std::shared_ptr<const CachedBinary> kept;

 private:
  void add_larger_candidates();

  CachedBuild& owner_;
  const CachedModule& module_;
  std::vector<Groups> candidates_;  // the one asked for, its batch, the whole module
  std::vector<cache::Key> keys_;
};

}  // namespace anysm::jit
