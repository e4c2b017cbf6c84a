#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "compile/choose_assembler.hpp"
#include "cuda/binary/cubin.hpp"

// Lowering raises a kernel's registers, and a block has only so many. This finds the largest block
// that the kernel could have as written, so that the assembler can be told to allow for it.
namespace anysm::compile {

/// As in ptx::Goal.
using BlockLimits = std::map<std::string_view, unsigned>;
/// For PTX that is part of a link: has the tool link all of it as written, for that SM.
using BuildOriginal = std::function<cuda::Outcome(const cuda::Tool& tool, int sm)>;

/// For the plan's lowered kernels that set no limit themselves. Given their `cubin`, only for those
/// that it does not let launch as they could. Where no tool assembles a kernel as written, it is
/// taken to allow any block.
BlockLimits block_limits(const PtxPlan& plan, const cuda::Cubin* cubin, BuildContext& context,
                         const BuildOriginal& build_original = nullptr);

/// Whether the plan has such kernels.
bool may_need_block_limits(const PtxPlan& plan);

/// The plan with its kernels fitted again, within these limits.
PtxPlan within_limits(PtxPlan plan, BlockLimits limits, const BuildContext& context);

/// The job's PTX for the SM that it was compiled for, or one near that.
ptx::Fitted fit_as_written(const PtxJob& job, const ptx::Selection& selection, int sm,
                           const cuda::Tool& tool, BuildContext& context);

}  // namespace anysm::compile
