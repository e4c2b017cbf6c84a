#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "arch/versions.hpp"
#include "base/os/shared_library.hpp"

// The driver's handles are pointers to these, here as in cuda.h.
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUkern_st;
struct CUlib_st;
struct CUlinkState_st;
struct CUmod_st;
struct CUstream_st;

namespace anysm::cuda {

using Result = int;
using Device = int;
using DevicePointer = unsigned long long;
using Context = CUctx_st*;
using Event = CUevent_st*;
using Function = CUfunc_st*;
using Kernel = CUkern_st*;
using Library = CUlib_st*;
using LinkState = CUlinkState_st*;
using Module = CUmod_st*;
using Stream = CUstream_st*;

/// The values of CUresult that anysm tells apart.
enum DriverResult : Result {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kShutDown = 4,
  kStubLibrary = 34,
  kNeedsNewerDriver = 36,
  kDevicesUnavailable = 46,
  kNoDevice = 100,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNoImageForGpu = 209,
  kInvalidPtx = 218,
  kJitLibraryMissing = 221,
  kPtxTooNew = 222,
  kJitDisabled = 223,
  kInvalidSource = 300,
  kNotFound = 500,
  kContextDestroyed = 709,
  kNotSupported = 801,
  kSystemNotReady = 802,
  kSystemDriverMismatch = 803,
  kCompatibilityNotSupported = 804,
};

enum DeviceAttribute : int {
  kMultiprocessorCount = 16,
  kComputeMajor = 75,
  kComputeMinor = 76,
  kSharedBytesPerMultiprocessor = 81,
  kSharedBytesOptIn = 97,
};

enum FunctionAttribute : int {
  kMaxThreadsPerBlock = 0,
  kStaticSharedBytes = 1,
  kLocalBytes = 3,
  kRegisterCount = 4,
  kPtxVersion = 5,
  kMaxDynamicSharedBytes = 8,
};

enum JitOption : int {
  kJitMaxRegisters = 0,
  kJitErrorLog = 5,
  kJitErrorLogSize = 6,
  kJitDebugInfo = 11,
  kJitLineInfo = 13,
};

enum JitInput : int { kJitCubin = 0, kJitPtx = 1, kJitFatbin = 2 };
inline constexpr int kPointerBufferId = 7;
inline constexpr int kPointerRangeStart = 11;
inline constexpr int kPointerRangeSize = 12;
inline constexpr int kCaptureModeRelaxed = 2;

/// CUlaunchAttribute and CUlaunchConfig.
struct LaunchAttribute {
  enum Id : int { kCooperative = 2, kClusterDimension = 4 } id;
  alignas(8) std::array<unsigned, 16> value;
};
struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  Stream stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

// X(member, exported symbol, parameters). The symbol fixes the ABI, whatever the driver's version.
// clang-format off
#define ANYSM_DRIVER_FUNCTIONS(X)                                                                  \
  X(init, cuInit, (unsigned))                                                                      \
  X(driver_get_version, cuDriverGetVersion, (int*))                                                \
  X(device_get_attribute, cuDeviceGetAttribute, (int*, int, Device))                               \
  X(primary_context_retain, cuDevicePrimaryCtxRetain, (Context*, Device))                          \
  X(context_get_current, cuCtxGetCurrent, (Context*))                                              \
  X(context_get_device, cuCtxGetDevice, (Device*))                                                 \
  X(context_push, cuCtxPushCurrent_v2, (Context))                                                  \
  X(context_pop, cuCtxPopCurrent_v2, (Context*))                                                   \
  X(stream_get_context, cuStreamGetCtx, (Stream, Context*))                                        \
  X(stream_is_capturing, cuStreamIsCapturing, (Stream, int*))                                      \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (int*))                              \
  X(memory_allocate, cuMemAlloc_v2, (DevicePointer*, size_t))                                      \
  X(memory_free, cuMemFree_v2, (DevicePointer))                                                    \
  X(pointer_get_attribute, cuPointerGetAttribute, (void*, int, DevicePointer))                     \
  X(module_load, cuModuleLoadDataEx, (Module*, const void*, unsigned, int*, void**))               \
  X(module_unload, cuModuleUnload, (Module))                                                       \
  X(module_get_function, cuModuleGetFunction, (Function*, Module, const char*))                    \
  X(function_get_attribute, cuFuncGetAttribute, (int*, int, Function))                             \
  X(launch, cuLaunchKernel, (Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                             unsigned, Stream, void**, void**))                                    \
  X(launch_cooperative, cuLaunchCooperativeKernel, (Function, unsigned, unsigned, unsigned,        \
                             unsigned, unsigned, unsigned, unsigned, Stream, void**))

// Looked up at each call, which spares every start the look-up. None that a load or a launch needs
// belongs here: a look-up waits for the system's loader, which may be waiting for this thread.
#define ANYSM_RARE_DRIVER_FUNCTIONS(X)                                                             \
  X(get_error_name, cuGetErrorName, (Result, const char**))                                        \
  X(get_error_string, cuGetErrorString, (Result, const char**))                                    \
  X(device_get_count, cuDeviceGetCount, (int*))                                                    \
  X(device_get, cuDeviceGet, (Device*, int))                                                       \
  X(device_get_name, cuDeviceGetName, (char*, int, Device))                                        \
  X(module_get_global, cuModuleGetGlobal_v2, (DevicePointer*, size_t*, Module, const char*))       \
  X(function_set_attribute, cuFuncSetAttribute, (Function, int, int))                              \
  X(stream_create, cuStreamCreate, (Stream*, unsigned))                                            \
  X(stream_synchronize, cuStreamSynchronize, (Stream))                                             \
  X(stream_destroy, cuStreamDestroy_v2, (Stream))                                                  \
  X(copy_to_device, cuMemcpyHtoDAsync_v2, (DevicePointer, const void*, size_t, Stream))            \
  X(context_synchronize, cuCtxSynchronize, ())                                                     \
  X(copy, cuMemcpy, (DevicePointer, DevicePointer, size_t))                                        \
  X(copy_on_stream, cuMemcpyAsync, (DevicePointer, DevicePointer, size_t, Stream))                 \
  X(event_create, cuEventCreate, (Event*, unsigned))                                               \
  X(event_record, cuEventRecord, (Event, Stream))                                                  \
  X(event_elapsed, cuEventElapsedTime, (float*, Event, Event))                                     \
  X(event_destroy, cuEventDestroy_v2, (Event))                                                     \
  X(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, (int*, Function, int, size_t))         \
  X(link_create, cuLinkCreate_v2, (unsigned, int*, void**, LinkState*))                            \
  X(link_add_data, cuLinkAddData_v2,                                                               \
    (LinkState, int, void*, size_t, const char*, unsigned, int*, void**))                          \
  X(link_complete, cuLinkComplete, (LinkState, void**, size_t*))                                   \
  X(link_destroy, cuLinkDestroy, (LinkState))

// May be null: cuLaunchKernelEx before CUDA 11.8, and the others before 12.0.
#define ANYSM_NEWER_DRIVER_FUNCTIONS(X)                                                            \
  X(launch_ex, cuLaunchKernelEx, (const LaunchConfig*, Function, void**, void**))                  \
  X(primary_context_get_state, cuDevicePrimaryCtxGetState, (Device, unsigned*, int*))              \
  X(primary_context_release, cuDevicePrimaryCtxRelease_v2, (Device))                               \
  X(context_get_id, cuCtxGetId, (Context, unsigned long long*))                                    \
  X(library_load, cuLibraryLoadData,                                                               \
    (Library*, const void*, int*, void**, unsigned, int*, void**, unsigned))                       \
  X(library_get_module, cuLibraryGetModule, (Module*, Library))                                    \
  X(library_unload, cuLibraryUnload, (Library))
// clang-format on

template <class Signature>
struct RareFunction;
template <class... Parameters>
struct RareFunction<Result(Parameters...)> {
  Result operator()(Parameters... arguments) const {
    Result (*function)(Parameters...) = nullptr;
    return library && library->bind(function, symbol) ? function(arguments...) : kNeedsNewerDriver;
  }

  std::optional<base::SharedLibrary> library;
  const char* symbol = nullptr;
};

/// The CUDA driver, opened at run time.
struct Driver {
  /// Opens and initialises the driver at first use; thread-safe. A failure is not remembered.
  /// Throws Error: no_driver, stub_driver, no_gpu, driver_mismatch, driver_too_old or forked.
  static const Driver& get();
  /// The same without the memory, for a library of any name.
  static Driver open(const std::string& library);

  /// Throws Error, in the user's terms, unless `result` is success. `action` completes "cannot ".
  void check(Result result, std::string_view action) const {
    if (result != kSuccess) fail(result, action);
  }
  [[noreturn]] void fail(Result result, std::string_view action, std::string_view log = {}) const;
  /// False once the process has begun to exit and in a forked child: make no call then.
  bool usable() const;
  /// The file that the loader chose.
  std::string path() const;
  /// "580.65.06", from the library's file name; empty if that does not say.
  std::string version_name() const;

  arch::Cuda version;
  std::optional<base::SharedLibrary> library;
  unsigned forks_at_start = 0;

#define ANYSM_DECLARE(member, symbol, parameters) \
  Result(*member) parameters = nullptr;  // NOLINT(bugprone-macro-parentheses)
  ANYSM_DRIVER_FUNCTIONS(ANYSM_DECLARE)
  ANYSM_NEWER_DRIVER_FUNCTIONS(ANYSM_DECLARE)
#undef ANYSM_DECLARE
#define ANYSM_DECLARE(member, symbol, parameters) RareFunction<Result parameters> member;
  ANYSM_RARE_DRIVER_FUNCTIONS(ANYSM_DECLARE)
#undef ANYSM_DECLARE
};

/// The name by which the system finds the driver's library.
const char* driver_file_name();

}  // namespace anysm::cuda
