#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fleet/finding.hpp"
#include "jit/cached_build.hpp"

// Says how a module would run on another machine, by doing what that machine would do.
namespace anysm::fleet {

using Binaries = std::vector<std::shared_ptr<const jit::CachedBinary>>;

/// A module with all that its binaries say of its kernels.
compile::BuiltModule with_outcomes(compile::BuiltModule built, const Binaries& binaries);

/// What a module holds.
struct Contents {
  Contents() = default;
  Contents(compile::BuiltModule module, const std::string& warnings, const arch::Target& target);

  compile::BuiltModule built;  // without its binaries; `refusal` has any obstacle
  std::string log;
};

/// Does what a node would do, short of loading: looks in the cache, and otherwise builds. It writes
/// to no cache. Thread-safe.
class Checker {
 public:
  enum class Nodes {
    with_toolkit,
    driver_only,
    /// The same, and an assembler here is asked only about instructions that anysm does not know.
    driver_only_unconfirmed,
  };

  Checker(jit::Runtime& runtime, Nodes nodes);

  /// `contents`, if given, gets those of the module's first package.
  Finding check(const FleetModule& module, const arch::Target& target,
                Contents* contents = nullptr);

  struct Job {
    const FleetModule* module;
    const arch::Target* target;
    /// For the free check_all(): anysm's tables may decide, which is far quicker than an assembler.
    bool may_go_by_tables = false;

    /// The images of a built file are checked one by one.
    size_t parts() const { return module->built_file ? module->part_count() : 1; }
  };
  /// Is told of each finished part of a job. One call is made at a time.
  using OnPart = std::function<void(const Job&)>;

  /// A finding for each job, on the runtime's workers.
  std::vector<Finding> check_all(const std::vector<Job>& jobs, const OnPart& on_part = {});

 private:
  Finding check_image(const FleetModule& module, size_t index, const arch::Target& target);
  Finding check_ptx_of(const BuiltFile& file, size_t index, const arch::Target& target);
  void list_refusals(const spec::Package& package, const arch::Target& target, Finding& finding);
  Finding check_package(const std::shared_ptr<const spec::Package>& package,
                        const arch::Target& target, Contents* contents);
  /// The ptxas that takes this PTX; empty if none can tell. Throws Error if they refuse it.
  std::string confirm(const compile::Binary& ptx, const arch::Target& target);

  jit::Runtime& here_;  // has the tools of this machine, whatever the nodes have
  jit::Runtime node_;
  bool always_confirms_;
};

struct CheckProgress {
  std::function<void(size_t parts)> add_work;
  Checker::OnPart on_part;
};

/// As Checker::check_all(), with each job's choice of tables.
std::vector<Finding> check_all(jit::Runtime& runtime, Checker::Nodes nodes,
                               const std::vector<Checker::Job>& jobs,
                               const CheckProgress& progress);

}  // namespace anysm::fleet
