#pragma once

#include "compile/build_context.hpp"

// Learns which PTX an assembler reads, also for a release that is newer than anysm.
namespace anysm::compile {

/// The newest ISA that a ptxas or an nvJitLink reads; for null, the target's driver. A release that
/// is newer than anysm's tables is asked. Throws the failure if a tool cannot be.
arch::Isa newest_isa(const cuda::Tool* assembler, BuildContext& context);

}  // namespace anysm::compile
