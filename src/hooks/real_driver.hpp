#pragma once

#include <cstdint>
#include <string>

#include "cuda/driver/driver.hpp"

// The hooks let a program that knows nothing of anysm use it. Where the program asks for the
// driver, it gets a library without code that depends first on the hooks and then on the real
// driver: see linux/audit.cpp and linux/install.cpp. So it finds the functions below in the hooks,
// and all others in the driver.
namespace anysm::hooks {

using cuda::Result;

/// CUDA_KERNEL_NODE_PARAMS. The first version ends before `kernel`.
struct KernelNode {
  cuda::Function function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** arguments;
  void** extra;
  cuda::Kernel kernel;
  cuda::Context context;
};
/// CUgraphNodeParams.
struct GraphNode {
  static constexpr int kKernel = 0;
  int type;
  std::array<int, 3> reserved;
  KernelNode kernel;
  std::array<uint64_t, 21> rest;
};

#define ANYSM_LAUNCH_SHAPE \
  cuda::Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, cuda::Stream

// X(exported symbol, parameters)
// clang-format off
#define ANYSM_HOOKED_FUNCTIONS(X)                                                                  \
  X(cuInit, (unsigned))                                                                            \
  X(cuGetProcAddress, (const char*, void**, int, uint64_t))                                        \
  X(cuGetProcAddress_v2, (const char*, void**, int, uint64_t, int*))                               \
  X(cuDeviceGetAttribute, (int*, int, cuda::Device))                                               \
  X(cuDeviceComputeCapability, (int*, int*, cuda::Device))                                         \
  X(cuCtxDestroy_v2, (cuda::Context))                                                              \
  X(cuDevicePrimaryCtxReset_v2, (cuda::Device))                                                    \
  X(cuDevicePrimaryCtxRelease_v2, (cuda::Device))                                                  \
  X(cuModuleLoad, (cuda::Module*, const char*))                                                    \
  X(cuModuleLoadData, (cuda::Module*, const void*))                                                \
  X(cuModuleLoadDataEx, (cuda::Module*, const void*, unsigned, int*, void**))                      \
  X(cuModuleLoadFatBinary, (cuda::Module*, const void*))                                           \
  X(cuModuleUnload, (cuda::Module))                                                                \
  X(cuModuleGetFunction, (cuda::Function*, cuda::Module, const char*))                             \
  X(cuModuleGetFunctionCount, (unsigned*, cuda::Module))                                           \
  X(cuModuleEnumerateFunctions, (cuda::Function*, unsigned, cuda::Module))                         \
  X(cuLibraryLoadData,                                                                             \
    (cuda::Library*, const void*, int*, void**, unsigned, int*, void**, unsigned))                 \
  X(cuLibraryLoadFromFile,                                                                         \
    (cuda::Library*, const char*, int*, void**, unsigned, int*, void**, unsigned))                 \
  X(cuLibraryUnload, (cuda::Library))                                                              \
  X(cuLibraryGetModule, (cuda::Module*, cuda::Library))                                            \
  X(cuLibraryGetKernel, (cuda::Kernel*, cuda::Library, const char*))                               \
  X(cuLibraryGetKernelCount, (unsigned*, cuda::Library))                                           \
  X(cuLibraryEnumerateKernels, (cuda::Kernel*, unsigned, cuda::Library))                           \
  X(cuKernelGetFunction, (cuda::Function*, cuda::Kernel))                                          \
  X(cuKernelGetLibrary, (cuda::Library*, cuda::Kernel))                                            \
  X(cuKernelGetAttribute, (int*, int, cuda::Kernel, cuda::Device))                                 \
  X(cuKernelSetAttribute, (int, int, cuda::Kernel, cuda::Device))                                  \
  X(cuFuncSetAttribute, (cuda::Function, int, int))                                                \
  X(cuFuncGetModule, (cuda::Module*, cuda::Function))                                              \
  X(cuFuncGetAttribute, (int*, int, cuda::Function))                                               \
  X(cuLaunchKernel, (ANYSM_LAUNCH_SHAPE, void**, void**))                                          \
  X(cuLaunchKernel_ptsz, (ANYSM_LAUNCH_SHAPE, void**, void**))                                     \
  X(cuLaunchCooperativeKernel, (ANYSM_LAUNCH_SHAPE, void**))                                       \
  X(cuLaunchCooperativeKernel_ptsz, (ANYSM_LAUNCH_SHAPE, void**))                                  \
  X(cuLaunchKernelEx, (const cuda::LaunchConfig*, cuda::Function, void**, void**))                 \
  X(cuLaunchKernelEx_ptsz, (const cuda::LaunchConfig*, cuda::Function, void**, void**))            \
  X(cuGraphAddKernelNode, (void*, void*, const void*, size_t, const KernelNode*))                  \
  X(cuGraphKernelNodeSetParams, (void*, const KernelNode*))                                        \
  X(cuGraphExecKernelNodeSetParams, (void*, void*, const KernelNode*))                             \
  X(cuGraphAddKernelNode_v2, (void*, void*, const void*, size_t, const KernelNode*))               \
  X(cuGraphKernelNodeSetParams_v2, (void*, const KernelNode*))                                     \
  X(cuGraphExecKernelNodeSetParams_v2, (void*, void*, const KernelNode*))                          \
  X(cuGraphAddNode, (void*, void*, const void*, size_t, GraphNode*))                               \
  X(cuGraphAddNode_v2, (void*, void*, const void*, const void*, size_t, GraphNode*))               \
  X(cuGraphNodeSetParams, (void*, GraphNode*))                                                     \
  X(cuGraphExecNodeSetParams, (void*, void*, GraphNode*))                                          \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int*, cuda::Function, int, size_t))              \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,                                          \
    (int*, cuda::Function, int, size_t, unsigned))                                                 \
  X(cuLinkCreate_v2, (unsigned, int*, void**, cuda::LinkState*))                                   \
  X(cuLinkAddData_v2, (cuda::LinkState, int, void*, size_t, const char*, unsigned, int*, void**))  \
  X(cuLinkAddFile_v2, (cuda::LinkState, int, const char*, unsigned, int*, void**))                 \
  X(cuLinkComplete, (cuda::LinkState, void**, size_t*))                                            \
  X(cuLinkDestroy, (cuda::LinkState))

// These are not exported. Only the runtime of CUDA 11 gets hooks for the last two.
#define ANYSM_WATCHED_FUNCTIONS(X)                                                                 \
  X(cuDeviceGetCount, (int*))                                                                      \
  X(cuCtxGetCurrent, (cuda::Context*))                                                             \
  X(cuCtxGetDevice, (cuda::Device*))
// clang-format on

/// The driver's own functions. One that it is too old for gives cuda::kNotSupported.
struct RealDriver {
#define ANYSM_DECLARE(symbol, parameters) \
  Result(*symbol) parameters = nullptr;  // NOLINT(bugprone-macro-parentheses)
  ANYSM_HOOKED_FUNCTIONS(ANYSM_DECLARE)
  ANYSM_WATCHED_FUNCTIONS(ANYSM_DECLARE)
#undef ANYSM_DECLARE
  std::string name;  // under which the loader gives it, and not the hooks
};

const RealDriver& real();

}  // namespace anysm::hooks

#define ANYSM_CALLER __builtin_return_address(0)
#define ANYSM_HOOK extern "C" __attribute__((visibility("default"))) anysm::cuda::Result

namespace anysm::hooks {
#define ANYSM_DECLARE(symbol, parameters) \
  ANYSM_HOOK symbol parameters;  // NOLINT(bugprone-macro-parentheses)
ANYSM_HOOKED_FUNCTIONS(ANYSM_DECLARE)
#undef ANYSM_DECLARE
}  // namespace anysm::hooks
