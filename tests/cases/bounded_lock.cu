// Each lane of a warp takes a lock in turn, which needs the thread scheduling of sm_70. A lane gives
// up after many tries, so the kernel ends on any GPU. Given three zeros, it writes 1 if none gave up.
extern "C" __global__ void answer(int* out) {
  int* lock = out + 1;
  int* failures = out + 2;
  int tries = 100000;
#pragma unroll 1
  while (atomicCAS(lock, 0, 1) != 0 && --tries > 0) continue;
  __threadfence();
  atomicAdd(failures, tries == 0);
  atomicExch(lock, 0);
  __syncthreads();
  *out = *static_cast<volatile int*>(failures) == 0;
}
