#include <cuda_runtime.h>

#include <anysm/anysm.hpp>
#include <cstdio>

#include "saxpy.h"  // made by anysm_embed

int main() try {
  const anysm::Runtime jit;
  const auto saxpy =
      jit.load(kernels::saxpy).kernel<float*, const float*, float, int>("saxpy<float>");

  constexpr int kCount = 4;
  float* x = nullptr;
  if (cudaMallocManaged(&x, sizeof(float) * 2 * kCount) != cudaSuccess) return 1;
  float* y = x + kCount;
  for (int i = 0; i < kCount; ++i) {
    x[i] = static_cast<float>(i);
    y[i] = 1;
  }
  saxpy.launch(anysm::cover(kCount), y, x, 2.0F, kCount);
  cudaDeviceSynchronize();
  std::printf("%g %g %g %g from: %s\n", y[0], y[1], y[2], y[3], saxpy.report().origin);
} catch (const anysm::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
