// For compute_90. The second grid may start before the first has ended, and must wait for it.
#include <cstdio>

__global__ void slow_writer(int* values) {
  asm volatile("griddepcontrol.launch_dependents;");
  const long long end = clock64() + 20000000;
  while (clock64() < end) continue;
  values[0] = 1;
}

__global__ void reader(volatile int* values) {
  asm volatile("griddepcontrol.wait;" ::: "memory");
  values[1] = values[0];
}

int main() {
  int* values;
  int seen[2] = {};
  cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{1, 1, 0, nullptr, &overlap, 1};
  cudaStreamCreate(&config.stream);
  cudaMalloc(&values, sizeof seen);
  for (int round = 0; round < 2; ++round) {  // loading the kernels keeps the first two apart
    cudaMemsetAsync(values, 0, sizeof seen, config.stream);
    slow_writer<<<1, 1, 0, config.stream>>>(values);
    cudaLaunchKernelEx(&config, reader, values);
    cudaMemcpy(seen, values, sizeof seen, cudaMemcpyDeviceToHost);
  }
  std::printf("%s overlap\n", seen[1] == 1 ? "ok" : "wrong");
}
