// It does what matters to the hooks as the real runtime does. It opens the driver at the first
// call, copies the properties of all GPUs then, and loads a module when one of its kernels is first
// used.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "properties.hpp"

namespace {

template <class... Arguments>
int driver(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  const volatile int result =  // no tail call, so that the driver sees who calls
      reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
  return result;
}

std::vector<cudaDeviceProp> start() {
  int count = 0;
  void* context = nullptr;
  driver("cuInit", 0);
  driver("cuDeviceGetCount", &count);
  driver("cuDevicePrimaryCtxRetain", &context, 0);
  driver("cuCtxSetCurrent", context);
  std::vector<cudaDeviceProp> gpus(count);
  for (int i = 0; i < count; ++i) {
    driver("cuDeviceGetAttribute", &gpus[i].major, 75, i);
    driver("cuDeviceGetAttribute", &gpus[i].minor, 76, i);
    driver("cuDeviceGetAttribute", &gpus[i].shared_per_multiprocessor, 81, i);
    driver("cuDeviceGetAttribute", &gpus[i].shared_per_block, 97, i);
  }
  return gpus;
}

const std::vector<cudaDeviceProp>& gpus() {
  static const std::vector<cudaDeviceProp> kGpus = start();
  return kGpus;
}

struct Module {
  void* wrapper;
  void* loaded = nullptr;
};

std::map<const void*, std::pair<Module*, const char*>>& kernels() {
  static std::map<const void*, std::pair<Module*, const char*>> all;
  return all;
}

int find_function(void** function, const void* stub) {
  const auto [module, name] = kernels().at(stub);
  gpus();
  if (module->loaded == nullptr) {
    if (const int error = driver("cuModuleLoadData", &module->loaded, module->wrapper))
      return error;
  }
  return driver("cuModuleGetFunction", function, module->loaded, name);
}

struct Dim3 {
  unsigned x, y, z;
};

struct Shape {
  Dim3 grid, block;
  size_t shared;
} shape;

int last_error = 0;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier, cert-dcl37-c,
// cert-dcl51-cpp)
extern "C" {

void* __cudaRegisterFatBinary(void* wrapper) { return new Module{wrapper}; }
void __cudaRegisterFatBinaryEnd(void* /*module*/) {}
void __cudaUnregisterFatBinary(void* module) { delete static_cast<Module*>(module); }
char __cudaInitModule(void* /*module*/) { return 1; }
void __cudaRegisterFunction(void* module, const void* stub, const char* name) {
  kernels()[stub] = {static_cast<Module*>(module), name};
}

int __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared) {
  shape = {grid, block, shared};
  return 0;
}
int __cudaPopCallConfiguration() { return 0; }
int __cudaGetKernel(const void** kernel, const void* stub) {
  *kernel = stub;
  return 0;
}
int __cudaLaunchKernel(const void* stub, Dim3 /*grid*/, Dim3 /*block*/, void** arguments) {
  void* function = nullptr;
  last_error = find_function(&function, stub);
  if (last_error != 0) return last_error;
  return last_error = driver("cuLaunchKernel", function, shape.grid.x, 1, 1, shape.block.x, 1, 1,
                             shape.shared, nullptr, arguments, nullptr);
}

int cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = gpus().at(device);
  return 0;
}
int cudaDeviceGetAttribute(int* value, int attribute, int device) {
  gpus();
  return driver("cuDeviceGetAttribute", value, attribute, device);
}
int cudaFuncGetAttributes(char* attributes, const void* stub) {
  constexpr size_t kPtxVersionAt = 32;
  void* function = nullptr;
  const int error = find_function(&function, stub);
  return error != 0 ? error : driver("cuFuncGetAttribute", attributes + kPtxVersionAt, 5, function);
}
int cudaFuncSetAttribute(const void* stub, int attribute, int value) {
  void* function = nullptr;
  const int error = find_function(&function, stub);
  return error != 0 ? error : driver("cuFuncSetAttribute", function, attribute, value);
}
int cudaMallocManaged(void** memory, size_t size) {
  *memory = std::calloc(1, size);
  return 0;
}
int cudaGetLastError() { return last_error; }
int cudaDeviceSynchronize() { return last_error; }
const char* cudaGetErrorName(int error) {
  return error == 98 ? "cudaErrorInvalidDeviceFunction" : "another error";
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier, cert-dcl37-c,
// cert-dcl51-cpp)
