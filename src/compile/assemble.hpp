#pragma once

#include <string>
#include <variant>
#include <vector>

#include "compile/choose_assembler.hpp"
#include "cuda/tools/outcome.hpp"

// Hands fitted PTX to the assembler that was chosen for it. The result is whole-program code, or
// else the PTX itself, for the driver to compile when it is loaded.
namespace anysm::compile {

/// Throws Error (invalid_argument) for an option that the tool does not take.
std::variant<Binary, Setback> assemble(const PtxPlan& plan, BuildContext& context);

/// Tries one assembler after another, within the first of the leeways that any allows. Throws
/// Error.
Binary assemble_best(AssemblerChoice& choice, std::span<const Leeway> leeways,
                     BuildContext& context);

/// One run of ptxas or nvJitLink. Throws as BuildContext::assemble() does.
cuda::Outcome run_assembler(const cuda::Tool& tool, const PtxJob& job, const ptx::Fitted& fitted,
                            arch::Sm sm, BuildContext& context);

/// The SM to name to an assembler: the GPU's, with the suffix that the PTX needs.
arch::Sm assembler_sm(const ptx::Fitted& fitted, const BuildContext& context);

Binary cubin_binary(std::string cubin, Compiler compiler,
                    const std::vector<cuda::KernelUsage>& usage = {});

}  // namespace anysm::compile
