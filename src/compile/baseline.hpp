#pragma once

#include <vector>

#include "compile/build_context.hpp"
#include "spec/resolved_spec.hpp"

// Forms made from a module's source ahead of time, for machines that have no NVRTC. Each
// function chooses its own targets, and so ignores the context's.
namespace anysm::compile {

/// Adds to each source every distinct PTX that it gives for some SM, each under the lowest header
/// that its code needs, and has a ptxas check them if there is one. Throws Error: no_compiler
/// without NVRTC; compile if no SM accepts a source; bad_ptx.
void add_baseline_ptx(spec::ResolvedSpec& spec, BuildContext context);

/// Adds, for each SM, a cubin of the first variant of one input that runs there as written, from
/// the compiler that most drivers accept. Throws Error if there is no such variant.
void add_cubins(spec::ResolvedSpec& spec, const std::vector<arch::Sm>& sms, BuildContext context);

}  // namespace anysm::compile
