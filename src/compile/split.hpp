#pragma once

#include <memory>
#include <vector>

#include "compile/assemble.hpp"
#include "compile/result/built_module.hpp"
#include "ptx/index/groups.hpp"

namespace anysm::compile {

/// Shipped PTX with several groups, whose binaries are built one by one. Thread-safe.
class SplitPtx {
 public:
  /// `groups` are the module's; `input` must outlive this.
  SplitPtx(std::shared_ptr<const ptx::Module> module, std::vector<ptx::Group> groups,
           const spec::Input& input, const spec::BuildFlags& flags);
  /// Indexes the PTX again, for a module that came from the cache. `spec` must outlive it.
  static std::shared_ptr<const SplitPtx> reopen(const spec::ResolvedSpec& spec,
                                                const BuiltModule& built, arch::Sm gpu);

  /// Assigns the module's kernels and variables, which list_contents gave it, to their groups,
  /// and gives the ends of the batches.
  std::vector<size_t> assign_groups(BuiltModule& built) const;
  /// One binary with these groups, less the kernels that the module refuses.
  Binary build(const BuiltModule& built, const std::vector<size_t>& groups,
               BuildContext& context) const;

 private:
  std::shared_ptr<const ptx::Module> module_;
  std::vector<ptx::Group> groups_;
  PtxJob job_;
};

}  // namespace anysm::compile
