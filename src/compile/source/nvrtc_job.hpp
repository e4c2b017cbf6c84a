#pragma once

#include <optional>
#include <string>

#include "compile/build_context.hpp"
#include "compile/source/kernel_types.hpp"

// One source through one NVRTC, for one SM.
namespace anysm::compile {

struct SourceJob {
  const spec::Input& input;  // has a source form
  const std::vector<std::string>& instantiations;
  bool relocatable = false;
  arch::Sm sm;
  cuda::NvrtcOutput output = cuda::NvrtcOutput::ptx;
  const KernelTypeQuestions* questions = nullptr;
};

/// Built or rejected. The record gets the foreign headers, and the header that was missed. Throws
/// Error (invalid_argument) for an option that NVRTC does not take.
cuda::NvrtcResult run_source_job(const SourceJob& job, const cuda::Tool& nvrtc,
                                 BuildContext& context);

/// The header for lack of which the source was rejected, if that is why.
std::optional<std::string> missing_header(const cuda::NvrtcResult& result);

}  // namespace anysm::compile
