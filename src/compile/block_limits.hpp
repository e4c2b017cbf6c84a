#pragma once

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

/// For the plan's lowered kernels that set no limit themselves. Given their `cubin`, only for those
/// that it does not let launch as they could. Where no tool assembles a kernel as written, it is
/// taken to allow any block.
BlockLimits block_limits(const PtxPlan& plan, const cuda::Cubin* cubin, BuildContext& context);

/// Whether the plan has such kernels.
bool may_need_block_limits(const PtxPlan& plan);

}  // namespace anysm::compile
