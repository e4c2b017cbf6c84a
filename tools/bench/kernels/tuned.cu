// A product and a stencil for the tuner. The defines have the names that Kernel Tuner expects.
constexpr int kSize = 2048;
constexpr int kDepth = 16;
constexpr int kRadius = 3;
constexpr int kWide = block_size_x * tile_x;
constexpr int kHigh = block_size_y * tile_y;
constexpr int kThreads = block_size_x * block_size_y;

extern "C" __global__ void __launch_bounds__(kThreads)
    product(float* c, const float* a, const float* b) {
  __shared__ float left[kHigh][kDepth];
  __shared__ float right[kDepth][kWide];
  const int top = blockIdx.y * kHigh;
  const int side = blockIdx.x * kWide;
  const int own = threadIdx.y * block_size_x + threadIdx.x;
  float sums[tile_y][tile_x] = {};
  for (int start = 0; start < kSize; start += kDepth) {
    for (int at = own; at < kHigh * kDepth; at += kThreads)
      left[at / kDepth][at % kDepth] = a[(top + at / kDepth) * kSize + start + at % kDepth];
    for (int at = own; at < kDepth * kWide; at += kThreads)
      right[at / kWide][at % kWide] = b[(start + at / kWide) * kSize + side + at % kWide];
    __syncthreads();
    for (int k = 0; k < kDepth; ++k) {
      for (int y = 0; y < tile_y; ++y) {
        for (int x = 0; x < tile_x; ++x)
          sums[y][x] +=
              left[y * block_size_y + threadIdx.y][k] * right[k][x * block_size_x + threadIdx.x];
      }
    }
    __syncthreads();
  }
  for (int y = 0; y < tile_y; ++y) {
    for (int x = 0; x < tile_x; ++x)
      c[(top + y * block_size_y + threadIdx.y) * kSize + side + x * block_size_x + threadIdx.x] =
          sums[y][x];
  }
}

extern "C" __global__ void __launch_bounds__(kThreads)
    stencil(float* c, const float* a, const float* weights) {
  for (int y = 0; y < tile_y; ++y) {
    for (int x = 0; x < tile_x; ++x) {
      const int row = blockIdx.y * kHigh + threadIdx.y * tile_y + y;
      const int column = blockIdx.x * kWide + x * block_size_x + threadIdx.x;
      float sum = 0;
      for (int step = -kRadius; step <= kRadius; ++step) {
        sum += weights[step + kRadius] * (a[(row + step + kSize) % kSize * kSize + column] +
                                          a[row * kSize + (column + step + kSize) % kSize]);
      }
      c[row * kSize + column] = sum;
    }
  }
}
