// Loops with two ways out, and a shuffle after one of them. The mask names the lanes that get
// there.
#define KERNEL extern "C" __global__ void

KERNEL returns_when_found(const int* keys, const int* table, int* out, unsigned mask) {
  for (int at = threadIdx.x; table[at] != 0; at += 32) {
    if (keys[at] == 0) continue;
    out[at] = __shfl_xor_sync(mask, threadIdx.y, 1);
    return;
  }
  out[threadIdx.x] = -1;
}

__device__ bool walk(int& at, const int* keys, const int* table) {
  for (; table[at] != 0; at += 32) {
    if (keys[at] != 0) return true;
  }
  return false;
}

KERNEL goes_on_afterwards(const int* keys, const int* table, int* out, unsigned mask) {
  int at = threadIdx.x;
  out[threadIdx.x] = walk(at, keys, table) ? __shfl_xor_sync(mask, threadIdx.y, 1) + at : -1;
}

KERNEL never_misses(const int* keys, const int* table, int* out) {
  int at = threadIdx.x;
  if (!walk(at, keys, table)) {
    out[threadIdx.x] = -1;
    return;
  }
  out[at] = __shfl_xor_sync(~0u, threadIdx.y, 1);
}

KERNEL meets_the_block(const int* keys, const int* table, int* out) {
  int at = threadIdx.x;
  if (!walk(at, keys, table)) return;
  __syncthreads();
  out[at] = __shfl_xor_sync(~0u, threadIdx.y, 1);
}
