#include <cub/block/block_reduce.cuh>

template <int Items>
__device__ void sum_block(const unsigned* in, unsigned* out, unsigned count) {
  using Reduce = cub::BlockReduce<unsigned, 256>;
  __shared__ typename Reduce::TempStorage storage;
  unsigned items[Items];
  for (int k = 0; k < Items; ++k) {
    items[k] = in[((blockIdx.x * 256 + threadIdx.x) * Items + k) % count];
  }
  const unsigned sum = Reduce(storage).Sum(items);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

extern "C" __global__ void sums(const unsigned* in, unsigned* out, unsigned count) {
  sum_block<4>(in, out, count);
}

template <int Items>
__global__ void sums_of(const unsigned* in, unsigned* out, unsigned count) {
  sum_block<Items>(in, out, count);
}
