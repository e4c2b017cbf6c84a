#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compile/result/built_module.hpp"
#include "fleet/fleet_module.hpp"

// How one module or built file would run on one GPU: the answer of `check`, and part of `warm`'s.
namespace anysm::fleet {

/// Whether an error says that the code is not for this GPU, and not that something went wrong.
inline bool is_refusal(const base::Error& error) {
  return error.code() == ANYSM_ERROR_UNSUPPORTED || error.code() == ANYSM_ERROR_UNSAFE_LOWERING;
}

struct RefusedKernel {
  std::string name;
  base::Error why;
};

struct Finding {
  /// As far as the module itself tells, without its binaries.
  static Finding of(const compile::BuiltModule& built, const arch::Target& target);

  compile::Verdict verdict = compile::Verdict::native;
  std::string reason = "runs as written";
  std::optional<base::Error> obstacle{};  // if set, it or one of its kernels cannot run
  /// Of a file that was built for this GPU: why some of its modules do not run there.
  std::optional<base::Error> partly_lacks{};
  std::string variant{};
  bool needs_driver = false;   // to compile PTX, or to link
  std::string confirmed_by{};  // the assembler that took the code; empty if it rests on tables
  bool cached = false;         // a node finds all of it in the cache

  size_t kernels = 0;
  std::vector<RefusedKernel> refused{};
  std::set<std::string> rules{};  // that lower its kernels
  std::vector<std::string> warnings{};
  std::optional<bool> needs_anysm{};    // of a built file: the driver alone would not run it
  std::optional<arch::Sm> presented{};  // to a built file's host code, in place of the truth

  /// "native", "lowered", "fallback", "partial" or "unsupported".
  const char* verdict_name() const;
  /// The obstacle, or else what it partly lacks. Null if all of it runs.
  const base::Error* problem() const;
  bool is_worse_than(const Finding& other) const;
  void add_warning(std::string_view text);

  /// Makes this the finding of an image of a built file, which `built` was made from.
  void apply_to_file(const BuiltFile& file, const cuda::Image& image,
                     const compile::BuiltModule& built, const arch::Target& target);
  /// An image that cannot run is no obstacle if it is for other GPUs, and its file for this one.
  void excuse_if_for_other_gpus(const BuiltFile& file, size_t image, const arch::Target& target);
  /// Makes this the finding of a built file that has one more image.
  void add_image(Finding image);
};

/// Of one image of a built file, unless it is to be built. With `lists_kernels` it unpacks code.
std::optional<Finding> finding_without_build(const BuiltFile& file, size_t index,
                                             const arch::Target& target, bool lists_kernels);

/// Of a whole built file, from the headers of its fatbins, and so with no count of its kernels.
/// Nothing if the answer depends on whether its PTX can be fitted to the GPU.
std::optional<Finding> finding_from_headers(const FleetModule& module, const arch::Target& target);

/// Those of its machine code for the target, or else of any of its code.
std::vector<compile::KernelInfo> kernels_of(const cuda::Image& image, const arch::Target& target);

}  // namespace anysm::fleet
