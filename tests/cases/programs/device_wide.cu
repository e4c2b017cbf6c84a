// CUB's kernels that wait for earlier blocks, and cooperative groups' barrier for the grid.
#include <cooperative_groups.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

void run_all(void* scratch, size_t bytes, int* keys, double* values, char* flags, int count) {
  cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, keys, values, values, count);
  cub::DeviceScan::ExclusiveSum(scratch, bytes, values, values, count);
  cub::DeviceSelect::Flagged(scratch, bytes, values, flags, values, keys, count);
}

__global__ void in_rounds(int* data, int rounds) {
  const auto grid = cooperative_groups::this_grid();
  for (int round = 0; round < rounds; ++round) {
    atomicAdd(data + (grid.thread_rank() + 77) % grid.size(), round);
    grid.sync();
  }
}
