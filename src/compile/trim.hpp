#pragma once

#include "compile/nvrtc_job.hpp"

namespace anysm::compile {

/// As run_source_job(), for a job that makes a cubin. NVRTC makes a variable of every constexpr
/// that it sees, which with CUB is 800, and the driver takes 5 microseconds over each at every
/// load. The cubin is without them where that is cheap and gives the same kernels.
cuda::NvrtcResult compile_and_trim(const SourceJob& job, const cuda::Tool& nvrtc,
                                   BuildContext& context);

}  // namespace anysm::compile
