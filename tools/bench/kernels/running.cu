// Kernels whose own run time is measured. Each is bound by the instructions that it is named for,
// so what they gain from a newer SM, and lose by lowering, is about the most that code can.
#include <cuda_bf16.h>

constexpr int kRounds = 128;

__device__ inline unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void floats(const unsigned* in, unsigned* out, unsigned) {
  float x = (in[thread_index()] >> 8) / 16777216.0F;
  for (int round = 0; round < 4 * kRounds; ++round) x = 3.5F * fmaf(-x, x, x);
  out[thread_index()] = __float_as_uint(x);
}

__device__ __noinline__ unsigned mix(unsigned x) { return (x ^ x >> 15) * 0x2c1b3c6d; }

extern "C" __global__ void calls(const unsigned* in, unsigned* out, unsigned) {
  unsigned x = in[thread_index()];
  for (int round = 0; round < kRounds; ++round) x = mix(x + round);
  out[thread_index()] = x;
}

extern "C" __global__ void warp_sums(const unsigned* in, unsigned* out, unsigned) {
  unsigned x = in[thread_index()];
  for (int round = 0; round < kRounds; ++round) {
#if __CUDA_ARCH__ >= 800
    const unsigned sum = __reduce_add_sync(~0U, x);
#else
    unsigned sum = x;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
#endif
    x ^= sum >> 3;
  }
  out[thread_index()] = x;
}

extern "C" __global__ void bfloats(const unsigned* in, unsigned* out, unsigned) {
  const unsigned bits = in[thread_index()];
  __nv_bfloat162 x = __floats2bfloat162_rn(bits >> 24, bits & 255);
  const __nv_bfloat162 factor = __floats2bfloat162_rn(1.015625F, 0.984375F);
  for (int round = 0; round < kRounds; ++round) x = __hmul2(x, factor);
  out[thread_index()] = __float_as_uint(__low2float(x) + __high2float(x));
}
