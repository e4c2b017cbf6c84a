#pragma once

#include <array>
#include <optional>
#include <vector>

#include "cuda/driver/driver.hpp"
#include "parameters.hpp"

namespace anysm::python {

/// The usual arguments, converted without running Python: PyTorch's tensors, and plain numbers. It
/// takes only what anysm/_arguments.py takes too, and leaves all else, and every error, to that.
class QuickArguments {
 public:
  static constexpr size_t kMostArguments = 64;

  /// For a launch that may name its GPU.
  void start_again(std::optional<cuda::Device> named) {
    device = named;
    exchange_ = nullptr;
  }

  /// False if it cannot.
  bool convert(const std::vector<Parameter>& parameters, PyObject* arguments);

  void** addresses() { return addresses_.data(); }
  /// Of the tensors, if there are any.
  std::optional<cuda::Device> device;
  /// Their framework's current stream.
  std::optional<cuda::Stream> current_stream() const;

 private:
  bool convert_tensor(const Parameter& parameter, PyObject* argument, uint64_t& slot);

  const dlpack::Exchange* exchange_ = nullptr;
  std::array<uint64_t, kMostArguments> slots_;
  std::array<void*, kMostArguments> addresses_;
};

}  // namespace anysm::python
