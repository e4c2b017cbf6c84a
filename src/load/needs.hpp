#pragma once

#include <cstdint>
#include <functional>

#include "arch/target.hpp"
#include "cuda/driver/driver.hpp"
#include "ptx/launch_needs.hpp"

// Gives a kernel that has been loaded what its passes have asked for.
namespace anysm::load {

/// The driver's attributes of a CUfunction, or of a CUkernel on one device.
struct Attributes {
  std::function<cuda::Result(int* value, int attribute)> get;
  std::function<cuda::Result(int attribute, int value)> set;
};

Attributes attributes_of(const cuda::Driver& driver, cuda::Function function);

/// The most shared memory that a block may have, static and dynamic together.
int shared_bytes_limit(const cuda::Driver& driver, cuda::Device device);

/// The same, or that of the older GPU under ANYSM_MAX_ARCH.
int shared_bytes_limit(const cuda::Driver& driver, cuda::Device device, const arch::Target& gpu);

/// "it asks for ... bytes of dynamic and ... of static shared memory, and a block may have ...".
std::string too_much_shared_memory(int64_t dynamic, int fixed, int limit);

cuda::Result apply_needs(const ptx::LaunchNeeds& needs, const cuda::Driver& driver,
                         cuda::Device device, const Attributes& kernel);

}  // namespace anysm::load
