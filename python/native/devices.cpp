#include "devices.hpp"

#include "base/error.hpp"

namespace anysm::python {

OnDevice::OnDevice(std::optional<cuda::Device> device) {
  if (!device) return;
  const cuda::Driver& driver = cuda::Driver::get();
  cuda::Device current = 0;
  if (driver.context_get_device(&current) == cuda::kSuccess && current == *device) return;
  cuda::Context primary = nullptr;  // never released, as by the frameworks
  driver.check(driver.primary_context_retain(&primary, *device), "use that GPU");
  driver.check(driver.context_push(primary), "switch to that GPU");
  has_pushed_ = true;
}

OnDevice::~OnDevice() {
  cuda::Context popped = nullptr;
  if (has_pushed_) cuda::Driver::get().context_pop(&popped);
}

std::optional<cuda::Device> device_of(cuda::DevicePointer address) {
  constexpr int kMemoryType = 2;
  constexpr int kIsManaged = 8;
  constexpr int kDeviceOrdinal = 9;
  constexpr unsigned kHostMemory = 1;
  const cuda::Driver& driver = cuda::Driver::get();
  cuda::Device device = 0;
  unsigned type = 0;
  unsigned is_managed = 0;
  if (driver.pointer_get_attribute(&device, kDeviceOrdinal, address) != cuda::kSuccess) {
    throw base::Error(ANYSM_ERROR_SIGNATURE, "is not in memory that CUDA knows",
                      "move it to the GPU");
  }
  driver.pointer_get_attribute(&type, kMemoryType, address);
  driver.pointer_get_attribute(&is_managed, kIsManaged, address);
  return type == kHostMemory || is_managed != 0 ? std::nullopt : std::optional(device);
}

void wait_for(cuda::Stream stream) {
  const cuda::Driver& driver = cuda::Driver::get();
  driver.check(driver.stream_synchronize(stream), "wait for a stream");
}

void wait_for_gpu() {
  const cuda::Driver& driver = cuda::Driver::get();
  driver.check(driver.context_synchronize(), "wait for the GPU");
}

void copy_bytes(cuda::DevicePointer to, cuda::DevicePointer from, size_t size) {
  const cuda::Driver& driver = cuda::Driver::get();
  wait_for_gpu();
  driver.check(driver.copy(to, from, size), "copy a variable");
  wait_for_gpu();
}

}  // namespace anysm::python
