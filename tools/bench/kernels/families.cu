// The large module: five families of kernels, each instantiated for 16 seeds in each PART.
namespace bench {

__device__ inline unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <int Seed>
__global__ void filter(const unsigned* in, unsigned* out, unsigned count) {
  constexpr int kTaps = 12 + Seed % 24;
  const unsigned i = thread_index();
  float sum = 0;
#pragma unroll
  for (int tap = 0; tap < kTaps; ++tap) {
    sum = fmaf(in[min(i + tap * 3, count - 1)] >> 20, (Seed + tap) % 17, sum);
  }
  out[i] = sum;
}

template <int Seed>
__global__ void cipher(const unsigned* in, unsigned* out, unsigned count) {
  const unsigned i = thread_index();
  unsigned left = in[i];
  unsigned right = count;
#pragma unroll
  for (unsigned round = 1; round <= 8 + Seed % 12; ++round) {
    left += ((right << 4) + Seed) ^ (right + round * 0x9e3779b9) ^ (right >> 5);
    right += ((left << 4) + round) ^ (left + round * 0x9e3779b9) ^ (left >> 5);
  }
  out[i] = left ^ right;
}

template <int Seed>
__global__ void median(const unsigned* in, unsigned* out, unsigned count) {
  constexpr int kItems = 9 + Seed % 7;
  const unsigned i = thread_index();
  unsigned items[kItems];
#pragma unroll
  for (int k = 0; k < kItems; ++k) items[k] = in[(i + k * (Seed + 1)) % count];
#pragma unroll
  for (int pass = 0; pass < kItems; ++pass) {
#pragma unroll
    for (int k = pass % 2; k + 1 < kItems; k += 2) {
      const unsigned low = min(items[k], items[k + 1]);
      items[k + 1] = max(items[k], items[k + 1]);
      items[k] = low;
    }
  }
  out[i] = items[kItems / 2];
}

template <int Seed>
__global__ void scan(const unsigned* in, unsigned* out, unsigned count) {
  __shared__ unsigned totals[256];
  const unsigned i = thread_index();
  unsigned value = Seed;
#pragma unroll
  for (int k = 0; k < 2 + Seed % 6; ++k) value += in[(i + k * 256) % count];
#pragma unroll
  for (unsigned step = 1; step < 256; step *= 2) {
    totals[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x >= step) value += totals[threadIdx.x - step];
    __syncthreads();
  }
  out[i] = value;
}

template <int Seed>
__global__ void product(const unsigned* in, unsigned* out, unsigned count) {
  __shared__ float rows[16][16];
  __shared__ float columns[16][17];
  const unsigned x = threadIdx.x % 16;
  const unsigned y = threadIdx.x / 16;
  float sum = Seed;
#pragma unroll
  for (int tile = 0; tile < 1 + Seed % 3; ++tile) {
    rows[y][x] = in[(thread_index() + tile * 256) % count] >> 26;
    columns[y][x] = in[(threadIdx.x + tile * Seed) % count] >> 26;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k) sum = fmaf(rows[y][k], columns[k][x], sum);
    __syncthreads();
  }
  out[thread_index()] = sum;
}

#define ONE(family, seed) \
  template __global__ void family<PART * 16 + (seed)>(const unsigned*, unsigned*, unsigned);
#define EACH(n) ONE(filter, n) ONE(cipher, n) ONE(median, n) ONE(scan, n) ONE(product, n)
#define FOUR(n) EACH(n) EACH((n) + 1) EACH((n) + 2) EACH((n) + 3)
FOUR(0) FOUR(4) FOUR(8) FOUR(12)

}  // namespace bench
