#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fleet/fleet_module.hpp"
#include "jit/cached_build.hpp"

// Says how a module would run on another machine, by doing what that machine would do.
namespace anysm::fleet {

using Binaries = std::vector<std::shared_ptr<const jit::CachedBinary>>;

/// A module with all that its binaries say of its kernels.
compile::BuiltModule with_outcomes(compile::BuiltModule built, const Binaries& binaries);

struct RefusedKernel {
  std::string name;
  base::Error why;
};

/// How one module would run on one target.
struct Finding {
  /// As far as the module itself tells, without its binaries.
  static Finding of(const compile::BuiltModule& built, const arch::Target& target);

  compile::Verdict verdict = compile::Verdict::native;
  std::string reason;
  std::optional<base::Error> obstacle;  // if set, it or one of its kernels cannot run
  std::string variant;
  bool needs_driver = false;  // to compile PTX, or to link
  std::string confirmed_by;   // the assembler that took the code; empty if it rests on tables
  bool cached = false;        // a node finds all of it in the cache

  size_t kernels = 0;
  std::vector<RefusedKernel> refused{};
  std::vector<std::string> warnings{};
  std::optional<bool> needs_anysm{};  // of a built file: the driver alone would not run it

  std::optional<arch::Sm> presented{};  // to a built file's host code, in place of the truth

  /// "native", "lowered", "fallback" or "unsupported".
  const char* verdict_name() const;
  bool is_worse_than(const Finding& other) const;
  /// Makes this the finding of an image of a built file, which `built` was made from.
  void apply_to_file(const BuiltFile& file, const cuda::Image& image,
                     const compile::BuiltModule& built, const arch::Target& target);
  /// Makes this the finding of a built file that has one more image.
  void add_image(Finding image);
};

/// Of one image of a built file, from its machine code, which this unpacks. Nothing if the image
/// is to be built.
std::optional<Finding> finding_without_build(const BuiltFile& file, size_t index,
                                             const arch::Target& target);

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
  Checker(jit::Runtime& runtime, bool nodes_have_toolkit);

  /// `contents`, if given, gets those of the module's first package.
  Finding check(const FleetModule& module, const arch::Target& target,
                Contents* contents = nullptr);

  /// By module and then by target, on the runtime's workers.
  std::vector<std::vector<Finding>> check_all(const std::vector<FleetModule>& modules,
                                              const std::vector<arch::Target>& all_targets);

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
};

}  // namespace anysm::fleet
