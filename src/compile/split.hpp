#pragma once

#include <memory>
#include <vector>

#include "compile/choose_assembler.hpp"
#include "compile/result/built_module.hpp"
#include "ptx/index/groups.hpp"

// A program uses few of the kernels that it ships, so PTX with several groups of kernels is fitted
// and assembled a group at a time, as they are wanted.
namespace anysm::compile {

/// Thread-safe.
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
  /// The bytes of PTX that a group reaches.
  size_t size_of(size_t group) const { return groups_.at(group).size; }
  /// One binary with these groups, with the outcomes of their kernels. Throws Error.
  Binary build(const BuiltModule& built, const std::vector<size_t>& groups,
               BuildContext& context) const;

 private:
  std::shared_ptr<const ptx::Module> module_;
  std::vector<ptx::Group> groups_;
  spec::BuildFlags flags_;
  spec::AssemblerOptions options_;
};

}  // namespace anysm::compile
