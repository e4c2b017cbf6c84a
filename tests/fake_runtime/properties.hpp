#pragma once

#include <array>
#include <cstddef>

/// CUDA 13's, with the members that the tests read.
struct cudaDeviceProp {  // NOLINT(readability-identifier-naming)
  std::array<char, 360> before;
  int major;
  int minor;
  std::array<char, 256> between;
  size_t shared_per_multiprocessor;
  std::array<char, 40> more;
  size_t shared_per_block;
  std::array<char, 328> after;
};

extern "C" int cudaGetDeviceProperties(cudaDeviceProp* properties, int device);  // NOLINT
