// Like PyTorch, it keeps one copy of a GPU's properties for itself and for all its extensions.
#include <cstdint>

#include "properties.hpp"

// NOLINTBEGIN(readability-identifier-naming)
namespace at::cuda {

cudaDeviceProp* getDeviceProperties(int8_t device) {
  static std::array<cudaDeviceProp, 4> all{};
  cudaDeviceProp* properties = &all.at(device);
  if (properties->major == 0) cudaGetDeviceProperties(properties, device);
  return properties;
}

cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }

}  // namespace at::cuda
// NOLINTEND(readability-identifier-naming)

extern "C" int torch_sm(int device) {
  const cudaDeviceProp* properties = at::cuda::getDeviceProperties(static_cast<int8_t>(device));
  return properties->major * 10 + properties->minor;
}
