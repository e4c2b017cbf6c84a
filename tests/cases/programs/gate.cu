// Host code that sizes a launch by the GPU, for a kernel that goes by __CUDA_ARCH__. It prints what
// it learns as words like told=120; a sum of 1024 is right.
//   -DLIBRARY   no main()              -DTORCH   asks PyTorch too
//   -DSILENT    asks nothing           -DOTHER   only another module for the same file
#include <dlfcn.h>

#include <cstdio>
#include <set>

#ifdef OTHER
__global__ void other(int* value) { *value = 1; }
#else

namespace at::cuda {
cudaDeviceProp* getCurrentDeviceProperties();
cudaDeviceProp* getDeviceProperties(signed char device);
}  // namespace at::cuda

namespace gate {

__host__ __device__ constexpr int items_for(int sm) { return sm >= 120 ? 16 : sm >= 100 ? 8 : 4; }

template <class Sum>
__global__ void count(Sum* sum) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, items_for(__CUDA_ARCH__ / 10));
#endif
}

#ifndef SILENT
static int sm_of(const cudaDeviceProp* gpu) { return gpu->major * 10 + gpu->minor; }

static cudaDeviceProp properties() {
  cudaDeviceProp gpu{};
  cudaGetDeviceProperties(&gpu, 0);
  return gpu;
}

static const cudaDeviceProp kAtStart = properties();

// Zero unless all ways of asking agree.
static int told() {
  std::set<int> answers{sm_of(&kAtStart)};
  int major = 0, minor = 0, shared = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0);
  cudaDeviceGetAttribute(&shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
  answers.insert(major * 10 + minor);
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  reinterpret_cast<int (*)(int*, int*, int)>(dlsym(driver, "cuDeviceComputeCapability"))(&major, &minor, 0);
  answers.insert(major * 10 + minor);
#ifdef TORCH
  answers.insert({sm_of(at::cuda::getCurrentDeviceProperties()), sm_of(at::cuda::getDeviceProperties(0))});
  if (at::cuda::getDeviceProperties(0)->sharedMemPerBlockOptin != shared) return 0;
#endif
  std::printf("shared_kb=%d ", shared >> 10);
  return answers.size() == 1 && kAtStart.sharedMemPerBlockOptin == shared ? *answers.begin() : 0;
}
#else
static int told() { return __CUDA_ARCH_LIST__ / 10; }
#endif

}  // namespace gate

extern "C" int run_gate() {
  const int sm = gate::told();
  int* sum = nullptr;
  cudaFuncAttributes kernel{};
  cudaMallocManaged(&sum, sizeof *sum);
  *sum = 0;
  cudaFuncGetAttributes(&kernel, gate::count<int>);
  gate::count<<<1, 1024 / gate::items_for(sm)>>>(sum);
  const int error = cudaDeviceSynchronize();
  std::printf("told=%d kernel=%d error=%d sum=%d ", sm, kernel.ptxVersion, error, error == 0 ? *sum : 0);
  const auto bytes = cudaFuncAttributeMaxDynamicSharedMemorySize;
  std::printf("may_have_80_kb=%d\n", cudaFuncSetAttribute(gate::count<int>, bytes, 80 << 10) == 0);
  std::fflush(stdout);
  return error;
}

#ifndef LIBRARY
int main() { return run_gate() != 0; }
#endif
#endif
