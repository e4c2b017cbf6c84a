#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuda/driver/driver.hpp"
#include "lowering_gpu/inputs.hpp"

namespace anysm::test {

/// Hands PTX to the driver as it is, and runs it on the first GPU.
class PtxRunner {
 public:
  /// Null, with the reason, unless a GPU and its driver have every form natively.
  static const PtxRunner* get(std::string& why_not);

  /// Runs a kernel that takes (inputs, results, memory) over the first `threads` records.
  /// Throws Error.
  KernelOutput run(const std::string& ptx, const std::string& kernel, const Workload& work,
                   size_t threads) const;

 private:
  PtxRunner();
  cuda::DevicePointer upload(const std::vector<Record>& records, size_t count) const;
  std::vector<Record> download_and_free(cuda::DevicePointer pointer, size_t count) const;

  const cuda::Driver& driver_;
  cuda::Result (*copy_to_device_)(cuda::DevicePointer, const void*, size_t) = nullptr;
  cuda::Result (*copy_to_host_)(void*, cuda::DevicePointer, size_t) = nullptr;
};

}  // namespace anysm::test
