// Library code that must pass the safety analysis.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cub/block/block_histogram.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/atomic>

namespace cg = cooperative_groups;
#define KERNEL extern "C" __global__ void

KERNEL block_reduce(float* data, int n) {
  using Reduce = cub::BlockReduce<float, 128>;
  using Raking = cub::BlockReduce<float, 128, cub::BLOCK_REDUCE_RAKING>;
  __shared__ Reduce::TempStorage first;
  __shared__ Raking::TempStorage second;
  data[threadIdx.x] = Reduce(first).Sum(data[threadIdx.x], n);
  data[threadIdx.x] = Raking(second).Sum(data[threadIdx.x], n);
}

KERNEL block_scan_and_sort(int* data) {
  using Scan = cub::BlockScan<int, 128>;
  using Sort = cub::BlockRadixSort<int, 128, 2>;
  using Histogram = cub::BlockHistogram<int, 128, 2, 16, cub::BLOCK_HISTO_ATOMIC>;
  __shared__ Scan::TempStorage scan;
  __shared__ Sort::TempStorage sort;
  __shared__ Histogram::TempStorage histogram;
  int keys[2] = {data[threadIdx.x], data[threadIdx.x + 128]};
  Scan(scan).ExclusiveSum(keys, keys);
  Sort(sort).Sort(keys);
  Histogram(histogram).Histogram(keys, data);
}

KERNEL warp_primitives(int* data) {
  using Reduce = cub::WarpReduce<int, 16>;
  using Odd = cub::WarpReduce<int, 7>;
  using Sort = cub::WarpMergeSort<int, 2>;
  __shared__ Reduce::TempStorage reduce[8];
  __shared__ Odd::TempStorage odd;
  __shared__ Sort::TempStorage sort[4];
  int keys[2] = {data[threadIdx.x], data[threadIdx.x + 128]};
  keys[0] = Reduce(reduce[threadIdx.x / 16]).HeadSegmentedSum(keys[0], keys[1] > 0);
  if (threadIdx.x < 7) keys[1] = Odd(odd).Sum(keys[1]);
  Sort(sort[threadIdx.x / 32]).Sort(keys, [](int a, int b) { return a < b; });
  data[threadIdx.x] = keys[0] + keys[1];
}

KERNEL tiles(int* data) {
  const auto block = cg::this_thread_block();
  const auto warp = cg::tiled_partition<32>(block);
  const auto tile = cg::tiled_partition<8>(block);
  int value = cg::reduce(tile, data[threadIdx.x], cg::plus<int>());
  value = cg::inclusive_scan(warp, value);
  value = cg::reduce(cg::binary_partition(warp, value % 3 == 0), value, cg::greater<int>());
  block.sync();
  if (value % 2 == 0) value = cg::exclusive_scan(cg::coalesced_threads(), value);
  data[threadIdx.x] = value;
}

KERNEL atomics(float* single, short* small, __half* half, __nv_bfloat16* brain, int* whole) {
  cuda::atomic_ref<float, cuda::thread_scope_device>(*single).fetch_max(threadIdx.x);
  reinterpret_cast<cuda::atomic<short, cuda::thread_scope_device>*>(small)->fetch_add(1);
  atomicAdd(half, half[1]);
  atomicAdd(brain, brain[1]);
  cuda::atomic_ref<int, cuda::thread_scope_device> number(*whole);
  for (int seen = number.load(); !number.compare_exchange_weak(seen, seen * 3);) {
  }
}
