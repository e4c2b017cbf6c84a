#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "compile/build_context.hpp"
#include "compile/source/trim_constants.hpp"
#include "cuda/tools/nvrtc.hpp"
#include "ptx/index/module.hpp"
#include "spec/resolved_spec.hpp"

// Chooses the NVRTC and the SM with which one source is compiled.
namespace anysm::compile {

struct CompiledSource {
  cuda::NvrtcOutput kind = cuda::NvrtcOutput::ptx;
  std::string code;
  std::vector<spec::Instance> instances;
  std::vector<cuda::KernelUsage> usage;
  arch::Sm sm;  // what it was compiled for
  arch::Cuda compiler;
  std::shared_ptr<const ptx::Module> cubin_ptx;  // what a cubin was assembled from, if known
  /// The `#error`s and `static_assert`s that stopped it for an older SM.
  std::vector<std::string> passed_guards{};
  std::vector<spec::KernelType> kernel_types{};
};

/// The SMs at which NVIDIA's headers unlock something.
inline constexpr std::array kFeatureSms{35, 50, 53, 60, 61, 70, 72, 75, 80, 86, 89, 90, 100, 120};

enum class SourceUse {
  alone,     // a cubin where an NVRTC can make one, and otherwise PTX
  link,      // relocatable PTX
  link_lto,  // LTO-IR where an NVRTC can make it, and otherwise relocatable PTX
};

/// Compiles one source for a context's target, and remembers what failed so that nothing is
/// compiled twice.
class SourceCompiler {
 public:
  /// `input` must have a source form. It and `context` must outlive this.
  SourceCompiler(const spec::Input& input, std::vector<std::string> instantiations, SourceUse use,
                 BuildContext& context);

  /// For the GPU's SM, or the nearest older one that an NVRTC knows. If one NVRTC rejects the
  /// source, those that might do better are asked too.
  /// With `specific`, it is the `a` or `f` target that gives the GPU all of its features.
  Attempt<CompiledSource> for_gpu(bool specific = false);
  /// PTX for the lowest newer SM that accepts the source; call it after for_gpu() has failed. A
  /// source that none accepts costs one more compile, and the first error is given again.
  Attempt<CompiledSource> for_newer_sm();
  /// for_gpu(), or for_newer_sm() if that fails.
  Attempt<CompiledSource> for_lowest_sm();

  /// PTX for this SM, whatever the GPU. It comes from the NVRTC that compiled the source last, if
  /// that has the SM, so that the two can be compared. Warp calls without _sync give that of sm_61.
  /// The error is unsupported if the source itself refuses the SM, by #error or static_assert.
  Attempt<CompiledSource> for_sm(arch::Sm sm);

 private:
  /// Nothing if it is rejected; the first rejection is kept.
  std::optional<CompiledSource> compile(const cuda::Tool& tool, arch::Sm sm,
                                        cuda::NvrtcOutput output);
  /// The best NVRTC that reads source for this SM, whether or not the driver would load its cubins.
  const cuda::Tool* front_end(arch::Sm sm) const;
  /// The same for an SM above the GPU's, where a later major comes first once one has rejected it.
  const cuda::Tool* raising_front_end(arch::Sm sm) const;
  const cuda::Tool* direct_compiler(arch::Sm sm) const;
  /// The SMs to compile for so that the code runs on the GPU, best first.
  std::vector<arch::Sm> sms_for_gpu(bool specific) const;
  SourceResult run(const SourceJob& job, const cuda::Tool& tool, KernelTypeQuestions& questions);
  std::vector<spec::KernelType> kernel_types(SourceJob job, const cuda::Tool& tool,
                                             const SourceResult& result,
                                             KernelTypeQuestions questions);
  std::optional<CompiledSource> ask_other_compilers(arch::Sm sm);
  bool accepted_by_newest_sm();
  /// PTX for sm_61, which newer GPUs run with the warp calls that they have dropped.
  std::optional<CompiledSource> for_threads_in_step();

  const spec::Input& input_;
  std::vector<std::string> instantiations_;
  SourceUse use_;
  BuildContext& context_;
  std::optional<base::Error> first_error_;
  bool blames_toolkit_ = false;  // that error is about a missing header of CUDA's
  const cuda::Tool* first_compiler_ = nullptr;
  const cuda::Tool* last_compiler_ = nullptr;  // that built it
  std::vector<std::string> guards_;
  bool lacks_header_ = false;  // that is why the last compile was rejected
  bool is_guarded_ = false;    // or an #error or a static_assert is
  bool launches_ = false;      // from the device, which only relocatable code can
  std::optional<std::optional<CompiledSource>> in_step_;  // once it has been tried
  std::optional<CompiledSource> newest_;
};

}  // namespace anysm::compile
