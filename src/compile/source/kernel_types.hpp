#pragma once

#include <string>
#include <vector>

#include "cuda/tools/nvrtc.hpp"
#include "ptx/index/module.hpp"
#include "spec/resolved_spec.hpp"

// Finds the parameter types of kernels whose symbols do not tell them.
namespace anysm::compile {

/// Learns the types of a source's `extern "C"` kernels from the compile that builds them. NVRTC is
/// asked for the symbol of a template that has the kernel's type as its argument and is never
/// defined, so the code does not change. The kernels must be named before the compile, so they are
/// guessed from the text, and the guess is corrected if need be.
class KernelTypeQuestions {
 public:
  explicit KernelTypeQuestions(const spec::InputForm& source);

  /// Adds the questions to a job that is otherwise complete.
  void add_to(cuda::NvrtcJob& job) const;
  /// Takes the errors about the questions out of a log, and withdraws the questions that caused
  /// them, such as one about a kernel under a false #if. False if there were none.
  bool withdraw_rejected(std::string& log);
  /// Adds the kernels of the built code that were not asked about, such as those that a macro
  /// defines. False if there are none.
  bool add_missed(const ptx::Module& module);
  /// From the job's lowered names, of which the answers are the last.
  std::vector<spec::KernelType> answers(const std::vector<std::string>& lowered_names) const;

 private:
  std::vector<std::string> kernels_;  // with their namespaces: "::image::blur"
};

}  // namespace anysm::compile
