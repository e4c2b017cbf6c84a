// NVIDIA's libraries, as users call them. The kernels take the same arrays as the forms' kernels,
// and their results do not depend on the order in which threads run.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cub/block/block_histogram.cuh>
#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

template <class T>
struct alignas(16) Record {
  T at[32 / sizeof(T)];
};

#define KERNEL(name, T)                                                               \
  __device__ void name##_body(const T* in, T* out, T* own, T* common);                \
  extern "C" __global__ void name(Record<T>* in, Record<T>* out, Record<T>* memory) { \
    const unsigned t = blockIdx.x * 256 + threadIdx.x;                                \
    name##_body(in[t].at, out[t].at, memory[t].at, memory[t & ~15u].at);              \
  }                                                                                   \
  __device__ void name##_body(const T* in, T* out, T* own, T* common)

KERNEL(wide_tiles, unsigned) {
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  out[0] = cg::reduce(tile, in[0], cg::plus<unsigned>());
  out[1] = tile.shfl(in[1], 37);
}

__device__ __noinline__ const void* read_through(const void* const* pointer) {
  asm volatile("" : "+l"(pointer));
  return *pointer;
}

extern "C" __global__ void grid_constant(const void* const __grid_constant__ in,
                                         Record<unsigned>* out,
                                         const void* const __grid_constant__ memory) {
  const unsigned t = blockIdx.x * 256 + threadIdx.x;
  out[t] = static_cast<const Record<unsigned>*>(read_through(t % 3 == 0 ? &in : &memory))[t];
}

KERNEL(cub_warps, unsigned) {
  using Reduce = cub::WarpReduce<unsigned>;
  using NarrowReduce = cub::WarpReduce<int, 8>;
  using Scan = cub::WarpScan<unsigned>;
  __shared__ Reduce::TempStorage reduce[8];
  __shared__ NarrowReduce::TempStorage narrow[32];
  __shared__ Scan::TempStorage scan[8];
  const unsigned sum = Reduce(reduce[threadIdx.x / 32]).Sum(in[0]);
  if (threadIdx.x % 32 == 0) out[0] = sum;
  const int narrow_sum = NarrowReduce(narrow[threadIdx.x / 8]).Sum(in[1]);
  if (threadIdx.x % 8 == 0) out[1] = narrow_sum;
  Scan(scan[threadIdx.x / 32]).ExclusiveSum(in[2], out[2]);
  out[3] = cub::MatchAny<4>(in[0] & 15);
}

KERNEL(cub_blocks, unsigned) {
  using Reduce = cub::BlockReduce<unsigned, 256>;
  using Scan = cub::BlockScan<unsigned, 256>;
  using Sort = cub::BlockRadixSort<unsigned, 256, 2>;
  __shared__ Reduce::TempStorage reduce;
  __shared__ Scan::TempStorage scan;
  __shared__ Sort::TempStorage sort;
  const unsigned sum = Reduce(reduce).Sum(in[0]);
  if (threadIdx.x == 0) out[0] = sum;
  Scan(scan).InclusiveSum(in[1], out[1]);
  unsigned keys[2] = {in[2], in[3]};
  Sort(sort).Sort(keys);
  out[2] = keys[0];
  out[3] = keys[1];
}

KERNEL(groups, unsigned) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const auto tile = cg::tiled_partition<8>(warp);
  out[0] = cg::reduce(warp, in[0], cg::plus<unsigned>());
  out[1] = cg::reduce(tile, in[1], cg::greater<unsigned>());
  out[2] = cg::inclusive_scan(tile, in[2]);
  out[3] = tile.match_any(in[0] & 3);
  const auto peers = cg::labeled_partition(warp, in[0] & 7);
  out[4] = cg::reduce(peers, in[1], cg::plus<unsigned>());
  out[5] = cg::reduce(cg::binary_partition(warp, in[2] & 1), in[3], cg::bit_xor<unsigned>());
}

KERNEL(group_copy, unsigned) {
  __shared__ alignas(16) unsigned staged[2048];
  const auto block = cg::this_thread_block();
  cg::memcpy_async(block, staged, in - 8 * threadIdx.x, cuda::aligned_size_t<16>(sizeof staged));
  cg::wait(block);
  out[0] = staged[2047 - threadIdx.x];
}

KERNEL(atomics, unsigned) {
  using Device = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;
  using Block = cuda::atomic_ref<unsigned, cuda::thread_scope_block>;
  Device(common[0]).fetch_add(in[0], cuda::memory_order_relaxed);
  Block(common[1]).fetch_max(in[1], cuda::memory_order_acq_rel);
  cuda::atomic_ref<unsigned>(common[2]).fetch_xor(in[2]);
  unsigned seen = Device(common[3]).load(cuda::memory_order_acquire);
  while (!Device(common[3]).compare_exchange_weak(seen, seen * 3)) continue;
  cuda::atomic_ref<unsigned short>(reinterpret_cast<unsigned short*>(common)[9]).fetch_add(in[3]);
  Device(own[5]).store(in[4], cuda::memory_order_release);
  cuda::atomic_thread_fence(cuda::memory_order_seq_cst, cuda::thread_scope_device);
  out[0] = Block(own[6]).exchange(in[5]);
}

template <class Pair>
__device__ void use_pairs(const Pair* in, Pair* out, Pair* own) {
  out[0] = __hfma2(in[0], in[1], in[2]);
  out[1] = __hfma2_relu(in[0], in[1], __habs2(in[2]));
  out[2] = __hmax2_nan(__hadd2_rn(in[0], in[1]), __hneg2(in[2]));
  out[3] = __hgt2(__hmul2_rn(in[0], in[1]), __hsub2_sat(in[1], in[2]));
  out[4] = h2rint(__h2div(in[0], in[1]));
  out[5].x = __hisnan(in[0].x) ? __hmin(in[1].x, in[1].y) : decltype(in->x)(double(in[0].y) / 3);
  out[5].y = decltype(in->x)(__nv_fp8_e4m3(in[0].x));
  out[6] = atomicAdd(own, in[0]);
  out[7].x = atomicAdd(&own[1].y, in[1].x);
}

KERNEL(halves, __half2) { use_pairs(in, out, own); }
KERNEL(brain_floats, __nv_bfloat162) { use_pairs(in, out, own); }

#if __has_include(<curand_kernel.h>)
#include <curand_kernel.h>

KERNEL(random_numbers, unsigned) {
  curandStatePhilox4_32_10_t state;
  curand_init(in[0], threadIdx.x, 0, &state);
  out[0] =
      __half_as_ushort(__hmul_rn(__half(curand_uniform(&state)), __half(curand_normal(&state))));
}
#endif
