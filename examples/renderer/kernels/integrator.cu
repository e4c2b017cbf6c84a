#include "integrator.h"

__global__ void render(Vec3* film) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < kWidth && y < kHeight) film[y * kWidth + x] = pixel_at(x, y);
}
