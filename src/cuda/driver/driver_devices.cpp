#include "cuda/driver/driver_devices.hpp"

namespace anysm::cuda {

arch::Target device_target(const Driver& driver, Device device) {
  int major = 0;
  int minor = 0;
  driver.check(driver.device_get_attribute(&major, kComputeMajor, device), "read the GPU's SM");
  driver.check(driver.device_get_attribute(&minor, kComputeMinor, device), "read the GPU's SM");
  return {{major * 10 + minor}, driver.version};
}

std::string device_name(const Driver& driver, Device device) {
  std::array<char, 256> name{};
  return driver.device_get_name(name.data(), name.size() - 1, device) == kSuccess ? name.data()
                                                                                  : "";
}

void add_names(const Driver& driver, Device device, arch::Target& target) {
  target.gpu_name = device_name(driver, device);
  target.driver_name = driver.version_name();
}

std::vector<arch::Target> list_gpus(const Driver& driver) {
  int count = 0;
  driver.check(driver.device_get_count(&count), "count the GPUs");
  if (count == 0) driver.fail(kNoDevice, "find a GPU");
  std::vector<arch::Target> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    Device device = 0;
    driver.check(driver.device_get(&device, ordinal), "open a GPU");
    gpus.push_back(device_target(driver, device));
    add_names(driver, device, gpus.back());
  }
  return gpus;
}

}  // namespace anysm::cuda
