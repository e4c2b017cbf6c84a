#pragma once

#include <memory>

#include "compile/source/nvrtc_job.hpp"
#include "ptx/index/module.hpp"

// Leaves the unused constants of large headers out of a cubin.
namespace anysm::compile {

struct SourceResult : cuda::NvrtcResult {
  std::shared_ptr<const ptx::Module> cubin_ptx{};  // what a cubin was assembled from, if known
};

/// As run_source_job(), for a job that makes a cubin. NVRTC makes a variable of every constexpr
/// that it sees, which with CUB is 800, and the driver takes 5 microseconds over each at every
/// load. The cubin is without them where that is cheap and gives the same kernels.
SourceResult compile_and_trim(const SourceJob& job, const cuda::Tool& nvrtc, BuildContext& context);

/// Null if the indexer does not take NVRTC's PTX, which a cubin can do without.
std::shared_ptr<const ptx::Module> index_if_possible(const std::string& text, const SourceJob& job,
                                                     base::Log& log);

}  // namespace anysm::compile
