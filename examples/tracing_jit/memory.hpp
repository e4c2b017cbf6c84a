// GPU memory. anysm leaves this to the host, so use what you have, such as cudaMalloc. This opens
// the driver at run time, so that the program builds with no toolkit and starts with no driver.
#pragma once

#include <cstddef>
#include <vector>

namespace trace {

/// Makes GPU 0's primary context current. False if there is no driver or no GPU.
bool open_gpu();

/// Floats on the GPU.
class Buffer {
 public:
  explicit Buffer(size_t count);
  explicit Buffer(const std::vector<float>& values);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  /// Waits for the kernels that were launched.
  std::vector<float> read() const;
  /// The address of the device pointer, as a launch takes it.
  void* argument() { return &data_; }

 private:
  float* data_ = nullptr;
  size_t count_;
};

}  // namespace trace
