#pragma once

#include "compile/source/nvrtc_job.hpp"

// What to tell the user about a source that NVRTC rejects.
namespace anysm::compile {

inline constexpr const char* kHostCodeFix =
    "take the host code out of this file; or build it with nvcc, and then link anysm::hooks or "
    "give "
    "anysm the PTX of `nvcc -ptx`";

/// The error (compile) for a rejection: its first errors, and the fix that the first calls for.
base::Error source_error(const SourceJob& job, const cuda::Tool& nvrtc,
                         const cuda::NvrtcResult& result);

/// Whether a compile for sm_70 or newer met a call such as __shfl or __ballot in code that is used.
bool calls_old_warp_functions(const cuda::NvrtcResult& result);

}  // namespace anysm::compile
