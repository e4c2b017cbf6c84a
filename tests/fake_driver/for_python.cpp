// What the Python package's tests need of the fake driver, with C's linkage, for ctypes.
#include <cstdio>

#include "base/strings.hpp"
#include "fake_driver/state.hpp"

namespace anysm::fake {

/// Writes the GPU, the stream, the grid, the block, the shared bytes, and each argument in hex.
FAKE_EXPORT fake_last_launch(char* text, size_t size) {
  const Launch launch = launches().back();
  std::string line = base::format("{} {} {},{},{} {},{},{} {}", launch.image.gpu,
                                  reinterpret_cast<uintptr_t>(launch.stream), launch.grid[0],
                                  launch.grid[1], launch.grid[2], launch.block[0], launch.block[1],
                                  launch.block[2], launch.shared_bytes);
  for (const std::string& argument : launch.arguments) {
    line += ' ';
    for (const char byte : argument)
      line += base::format("{:02x}", static_cast<unsigned char>(byte));
  }
  std::snprintf(text, size, "%s", line.c_str());
  return cuda::kSuccess;
}

FAKE_EXPORT fake_count_calls(const char* function) { return calls(function); }

FAKE_EXPORT cuStreamCreate(CUstream_st** stream, unsigned /*flags*/) {
  *stream = create_stream(current_context());
  return cuda::kSuccess;
}

/// As run_kernels_with. The function gets the block's width, and the address of each argument.
FAKE_EXPORT fake_run_kernels_with(double (*kernel)(unsigned, const char* const*)) {
  run_kernels_with([kernel](const Launch& launch) {
    std::vector<const char*> addresses;
    addresses.reserve(launch.arguments.size());
    for (const std::string& argument : launch.arguments) addresses.push_back(argument.data());
    return kernel != nullptr ? kernel(launch.block[0], addresses.data()) : 0;
  });
  return cuda::kSuccess;
}

}  // namespace anysm::fake
