#include "memory.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace trace {
namespace {

constexpr int kNotFound = 500;

template <class... Arguments>
int try_call(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = driver != nullptr ? dlsym(driver, name) : nullptr;
  if (function == nullptr) return kNotFound;
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  if (const int error = try_call(name, arguments...)) {
    throw std::runtime_error(name + (" failed with CUDA error " + std::to_string(error)));
  }
}

}  // namespace

bool open_gpu() {
  if (try_call("cuInit", 0U) != 0) return false;
  void* context = nullptr;
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxSetCurrent", context);
  return true;
}

Buffer::Buffer(size_t count) : count_(count) {
  call("cuMemAlloc_v2", &data_, count * sizeof(float));
}

Buffer::Buffer(const std::vector<float>& values) : Buffer(values.size()) {
  call("cuMemcpyHtoD_v2", data_, values.data(), count_ * sizeof(float));
}

Buffer::~Buffer() { try_call("cuMemFree_v2", data_); }

std::vector<float> Buffer::read() const {
  std::vector<float> values(count_);
  call("cuMemcpyDtoH_v2", values.data(), data_, count_ * sizeof(float));
  return values;
}

}  // namespace trace
