#include <cstdio>

__global__ void add_lanes(int* sum) { *sum = __reduce_add_sync(~0u, threadIdx.x); }

int main() {
  int* on_gpu = nullptr;
  int sum = 0;
  cudaMalloc(&on_gpu, sizeof sum);
  add_lanes<<<1, 32>>>(on_gpu);
  cudaMemcpy(&sum, on_gpu, sizeof sum, cudaMemcpyDeviceToHost);
  std::printf("sum: %d (%s)\n", sum, cudaGetErrorString(cudaGetLastError()));
  return sum == 496 ? 0 : 1;
}
