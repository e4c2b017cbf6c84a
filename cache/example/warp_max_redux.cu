// Gives each lane the largest value of its warp, in one instruction.
extern "C" __global__ void warp_max(int* values) {
  values[threadIdx.x] = __reduce_max_sync(~0U, values[threadIdx.x]);
}
