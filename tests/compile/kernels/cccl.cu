#include <thrust/complex.h>
#include <thrust/random.h>

#include <cub/cub.cuh>

// x starts as 3, 0, 4, and each kernel here leaves 7 in x[0].
extern "C" __global__ void with_cub(float* x) {
  using BlockSum = cub::BlockReduce<float, 32>;
  using WarpScan = cub::WarpScan<float>;
  __shared__ BlockSum::TempStorage for_sum;
  __shared__ WarpScan::TempStorage for_scan;
  float running = 0;
  WarpScan(for_scan).InclusiveSum(threadIdx.x < 3 ? x[threadIdx.x] : 0, running);
  const float sum = BlockSum(for_sum).Sum(threadIdx.x == 31 ? running : 0);
  if (threadIdx.x == 0) x[0] = sum;
}

extern "C" __global__ void with_thrust(float* x) {
  thrust::minstd_rand engine;
  engine.discard(9999);
  const bool is_standard = engine() == 399268537;
  const float length = thrust::abs(thrust::complex<float>(x[0], x[2]));
  x[1] = thrust::normal_distribution<float>()(engine);
  x[0] = length + 2 * is_standard;
}
