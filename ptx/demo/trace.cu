// Ships as source, and is specialised for the GPU and for its template arguments.
#include "scene.h"

template <int Samples, int Bounces>
__global__ void trace(scene::Vec* radiance, uint32_t width, uint32_t height) {
  const uint32_t x = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32_t y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height)
    radiance[y * width + x] = scene::pixel<Samples, Bounces>(x, y, width, height);
}
