// Below sm_80 the kernel is empty. A warp makes it write 32.
extern "C" __global__ void answer(int* out) {
#if __CUDA_ARCH__ >= 800
  *out = __reduce_add_sync(~0u, 1);
#endif
}
