#include "integrator.h"

__global__ void __launch_bounds__(BLOCK_X* BLOCK_Y) render(Vec3* film) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < kWidth && y < kHeight) film[y * kWidth + x] = pixel_at(x, y);
}
