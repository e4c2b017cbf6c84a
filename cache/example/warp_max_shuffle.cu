// Gives each lane the largest value of its warp, on any GPU.
extern "C" __global__ void warp_max(int* values) {
  int value = values[threadIdx.x];
  for (int step = 16; step > 0; step /= 2) value = max(value, __shfl_xor_sync(~0U, value, step));
  values[threadIdx.x] = value;
}
