// For compute_100. One kernel needs Blackwell, and the program checks no launch.
#include <cstdio>

__global__ void plain(int* out) { *out = 1; }

__global__ void needs_blackwell(int* out, double3 unused) {
  __shared__ alignas(16) int zeros[16];
  asm volatile("st.bulk.weak.shared::cta [%0], 64, 0;" ::"r"((unsigned)__cvta_generic_to_shared(zeros)) : "memory");
  *out = 2 + zeros[1];
}

int main() {
  int* out;
  int first = 0, second = 0;
  cudaMalloc(&out, sizeof *out);
  plain<<<1, 1>>>(out);
  cudaMemcpy(&first, out, sizeof *out, cudaMemcpyDeviceToHost);
  needs_blackwell<<<1, 1>>>(out, {});
  const cudaError_t copied = cudaMemcpy(&second, out, sizeof *out, cudaMemcpyDeviceToHost);
  const bool is_right = first == 1 && (copied != cudaSuccess || second == 2);
  std::printf("%s %s\n", is_right ? "ok" : "wrong", cudaGetErrorName(copied));
}
