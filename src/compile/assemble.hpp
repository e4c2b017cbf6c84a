#pragma once

#include <optional>
#include <vector>

#include "compile/build_context.hpp"
#include "compile/result/built_module.hpp"
#include "cuda/tools/outcome.hpp"
#include "ptx/assess.hpp"
#include "ptx/prepare.hpp"
#include "spec/options.hpp"

// Self-contained PTX to whole-program code. ptxas always gives that. A linker does only for code
// without subroutines, so anything else goes to the driver as PTX.
namespace anysm::compile {

/// How far a build may depart from the code as written. Each pass allows what the earlier ones do.
enum class Pass {
  as_written,
  lowered,
  partial,    // some kernels may be refused
  no_kernel,  // all may be, which is of use only for an image
};

struct PtxJob {
  const ptx::Module& module;
  spec::BuildFlags flags;
  spec::AssemblerOptions options;
  bool trust_header = true;

  ptx::Goal goal(const BuildContext& context, arch::Isa isa, Pass pass) const;
};

struct Judgement {
  ptx::Assessment assessment;
  Compiler compiler;  // the first assembler with which it comes out so
};

/// How each kernel can run, without assembling. Throws Error if `pass` does not allow it.
Judgement judge(const PtxJob& job, Pass pass, BuildContext& context);
/// Builds a selection of kernels that judge() did not refuse. Throws Error.
Binary assemble(const PtxJob& job, const ptx::Selection& selection, BuildContext& context);

/// The error that rules an assessment out in this pass, if one does.
std::optional<base::Error> obstacle(const ptx::Assessment& assessment, Pass pass);
/// The SM to name to an assembler: the GPU's, with the suffix that the PTX needs.
arch::Sm assembler_sm(const ptx::Prepared& prepared, const BuildContext& context);
Binary cubin_binary(std::string cubin, Compiler compiler,
                    const std::vector<cuda::KernelUsage>& usage = {});

}  // namespace anysm::compile
