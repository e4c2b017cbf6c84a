#pragma once

#include "compile/build_context.hpp"

namespace anysm::compile {

/// The newest ISA that a ptxas or an nvJitLink reads; for null, the target's driver. A release that
/// is newer than anysm's tables is asked. Throws the failure if a tool cannot be.
arch::Isa newest_isa(const cuda::Tool* assembler, BuildContext& context);

}  // namespace anysm::compile
