#include <cstdio>

#include "fake_driver/state.hpp"

namespace anysm::fake {
namespace {

struct ErrorWords {
  Result result;
  const char* name;
  const char* text;
};

constexpr auto kErrorWords = std::to_array<ErrorWords>({
    {0, "CUDA_SUCCESS", "no error"},
    {1, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {3, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {100, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {101, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {200, "CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid"},
    {201, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {209, "CUDA_ERROR_NO_BINARY_FOR_GPU",
     "no kernel image is available for execution on the device"},
    {218, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed"},
    {221, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "PTX JIT compiler library not found"},
    {222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "unsupported toolchain"},
    {400, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"},
    {500, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "too many resources requested for launch"},
    {709, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "context is destroyed"},
    {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "unsupported driver combination"},
    {804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", "no forward compatibility"},
    {900, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "not permitted when stream is capturing"},
    {999, "CUDA_ERROR_UNKNOWN", "unknown error"},
});

Result error_words(Result result, const char* ErrorWords::*field, const char** out) {
  *out = nullptr;
  for (const ErrorWords& words : kErrorWords) {
    if (words.result == result) *out = words.*field;
  }
  return *out != nullptr ? cuda::kSuccess : cuda::kInvalidValue;
}

Result check_device(const State& state, int device) {
  if (device < 0 || static_cast<size_t>(device) >= state.machine.gpus.size()) return kInvalidDevice;
  return cuda::kSuccess;
}

}  // namespace

FAKE_EXPORT cuInit(unsigned /*flags*/) {
  FAKE_ENTER();
  FAKE_CHECK(state->machine.init_error);
  if (state->machine.gpus.empty()) return cuda::kNoDevice;
  state->initialised = true;
  return cuda::kSuccess;
}

FAKE_EXPORT cuDriverGetVersion(int* version) {
  FAKE_ENTER();
  *version = state->machine.driver;
  return cuda::kSuccess;
}

FAKE_EXPORT cuGetErrorName(Result result, const char** name) {
  FAKE_ENTER();
  return error_words(result, &ErrorWords::name, name);
}

FAKE_EXPORT cuGetErrorString(Result result, const char** text) {
  FAKE_ENTER();
  return error_words(result, &ErrorWords::text, text);
}

FAKE_EXPORT cuDeviceGetCount(int* count) {
  FAKE_ENTER();
  *count = static_cast<int>(state->machine.gpus.size());
  return cuda::kSuccess;
}

FAKE_EXPORT cuDeviceGet(int* device, int ordinal) {
  FAKE_ENTER();
  *device = ordinal;
  return check_device(*state, ordinal);
}

FAKE_EXPORT cuDeviceGetName(char* name, int size, int device) {
  FAKE_ENTER();
  FAKE_CHECK(check_device(*state, device));
  std::snprintf(name, size, "%s", state->machine.gpus[device].name.c_str());
  return cuda::kSuccess;
}

FAKE_EXPORT cuDeviceGetAttribute(int* value, int attribute, int device) {
  FAKE_ENTER();
  FAKE_CHECK(check_device(*state, device));
  const int sm = state->machine.gpus[device].sm;
  const std::map<int, int> values = {
      {cuda::kMultiprocessorCount, 8},
      {cuda::kComputeMajor, sm / 10},
      {cuda::kComputeMinor, sm % 10},
      {cuda::kSharedBytesPerMultiprocessor, arch::shared_memory_of({sm}).per_multiprocessor},
      {cuda::kSharedBytesOptIn, arch::shared_memory_of({sm}).per_block}};
  if (!values.contains(attribute)) return cuda::kInvalidValue;
  *value = values.at(attribute);
  return cuda::kSuccess;
}

FAKE_EXPORT cuDeviceComputeCapability(int* major, int* minor, int device) {
  FAKE_CHECK(cuDeviceGetAttribute(major, cuda::kComputeMajor, device));
  return cuDeviceGetAttribute(minor, cuda::kComputeMinor, device);
}

FAKE_EXPORT cuCtxDestroy_v2(CUctx_st* context) {
  destroy_context(context);
  return cuda::kSuccess;
}

FAKE_EXPORT cuDevicePrimaryCtxReset_v2(int device) {
  reset_primary_context(device);
  return cuda::kSuccess;
}

FAKE_EXPORT cuDevicePrimaryCtxRetain(CUctx_st** context, int device) {
  FAKE_ENTER();
  FAKE_CHECK(check_device(*state, device));
  CUctx_st*& primary = state->primary_contexts[device];
  if (primary == nullptr) primary = make_context(*state, device);
  *context = primary;
  return cuda::kSuccess;
}

FAKE_EXPORT cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  FAKE_ENTER();
  FAKE_CHECK(check_device(*state, device));
  *flags = 0;
  *is_active = state->primary_contexts[device] != nullptr ? 1 : 0;
  return cuda::kSuccess;
}

FAKE_EXPORT cuDevicePrimaryCtxRelease_v2(int device) {
  FAKE_ENTER();
  return check_device(*state, device);
}

}  // namespace anysm::fake
