#pragma once

#include <vector>

#include "arch/target.hpp"
#include "cuda/driver/driver.hpp"

namespace anysm::cuda {

/// The GPU's SM and the driver's version, without the names, which are slow to get.
arch::Target device_target(const Driver& driver, Device device);
/// Empty if the driver does not say.
std::string device_name(const Driver& driver, Device device);
/// Fills in the names that messages use.
void add_names(const Driver& driver, Device device, arch::Target& target);
/// Every GPU, with its names, in the driver's order. Throws Error (no_gpu) if there is none.
std::vector<arch::Target> list_gpus(const Driver& driver);

}  // namespace anysm::cuda
