#pragma once

#include <optional>

#include "cuda/driver/driver.hpp"

// What the package needs of the driver besides modules and launches. All of these throw Error.
namespace anysm::python {

/// For a scope, makes a GPU's primary context current, unless the current one is on that GPU.
class OnDevice {
 public:
  explicit OnDevice(std::optional<cuda::Device> device);
  ~OnDevice();
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  bool has_pushed_ = false;
};

/// Nothing for managed memory and the host's, which every GPU can reach.
std::optional<cuda::Device> device_of(cuda::DevicePointer address);
void wait_for(cuda::Stream stream);
void wait_for_gpu();
/// Either address may be on a GPU. It waits for the current context's kernels first.
void copy_bytes(cuda::DevicePointer to, cuda::DevicePointer from, size_t size);

}  // namespace anysm::python
