// What tensor_tile.cu computes, for any GPU: one warp, `b` by columns.
#include <cuda_fp16.h>
extern "C" __global__ void tile(const half* a, const half* b, float* c) {
  for (int at = threadIdx.x; at < 256; at += 32) {
    float sum = 0;
    for (int k = 0; k < 16; ++k) sum += __half2float(a[at / 16 * 16 + k]) * __half2float(b[at % 16 * 16 + k]);
    c[at] = sum;
  }
}
