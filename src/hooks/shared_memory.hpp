#pragma once

#include "hooks/real_driver.hpp"

// A kernel may ask for more shared memory than the GPU has, or than the older GPU of ANYSM_MAX_ARCH
// has. Such a launch goes to the kernel's twin: see load/spilled_kernel.hpp.
namespace anysm::hooks {

/// What of a launch may have to change.
struct Launched {
  cuda::Function function;  // or a CUkernel
  size_t shared_bytes;
};

/// Leaves a launch that fits as it is, at little cost. One that can neither fit nor spill is
/// explained, and gives the driver's error for that.
Result fit_shared_memory(Launched& launched, uint64_t threads, cuda::Stream stream) noexcept;

/// To be called once a kernel has been given out that must spill even with no dynamic memory.
void look_at_every_launch();

}  // namespace anysm::hooks
