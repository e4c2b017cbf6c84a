// The kernel only traps unless it is compiled for sm_90a, as CUTLASS's do. It writes 90.
extern "C" __global__ void answer(int* out) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  *out = 90;
#else
  __trap();
#endif
}
