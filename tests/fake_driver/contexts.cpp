#include <cstring>
#include <utility>

#include "fake_driver/state.hpp"

namespace anysm::fake {
namespace {

Result get_context_id(CUctx_st* context, unsigned long long* id) {
  FAKE_ENTER_AS("cuCtxGetId");
  if (context == nullptr) context = this_thread().top();
  if (context != nullptr && !context->alive) ++state->calls[kIdOfDestroyedContext];
  FAKE_CHECK(check_context(context));
  *id = context->id;
  return cuda::kSuccess;
}

}  // namespace

FAKE_EXPORT_SINCE(12000, cuCtxGetId, get_context_id);

FAKE_EXPORT cuCtxGetCurrent(CUctx_st** context) {
  FAKE_ENTER();
  *context = this_thread().top();
  return cuda::kSuccess;
}

FAKE_EXPORT cuCtxSetCurrent(CUctx_st* context) {
  FAKE_ENTER();
  set_current(context);
  return cuda::kSuccess;
}

FAKE_EXPORT cuCtxGetDevice(int* device) {
  FAKE_ENTER();
  FAKE_CHECK(check_context(this_thread().top()));
  *device = this_thread().top()->gpu;
  return cuda::kSuccess;
}

FAKE_EXPORT cuCtxPushCurrent_v2(CUctx_st* context) {
  FAKE_ENTER();
  FAKE_CHECK(check_context(context));
  ThreadState& thread = this_thread();
  if (thread.depth == thread.stack.size()) return cuda::kOutOfMemory;
  thread.stack[thread.depth++] = context;
  return cuda::kSuccess;
}

FAKE_EXPORT cuCtxPopCurrent_v2(CUctx_st** context) {
  FAKE_ENTER();
  if (this_thread().depth == 0) return cuda::kInvalidContext;
  if (context != nullptr) *context = this_thread().top();
  --this_thread().depth;
  return cuda::kSuccess;
}

FAKE_EXPORT cuStreamSynchronize(CUstream_st* /*stream*/) {
  FAKE_ENTER();
  return state->fault;
}

FAKE_EXPORT cuCtxSynchronize() {
  FAKE_ENTER();
  FAKE_CHECK(state->fault);
  return check_context(this_thread().top());
}

FAKE_EXPORT cuStreamGetCtx(CUstream_st* stream, CUctx_st** context) {
  FAKE_ENTER();
  return stream_context(*state, stream, *context);
}

FAKE_EXPORT cuStreamIsCapturing(CUstream_st* stream, int* status) {
  FAKE_ENTER();
  CUctx_st* context = nullptr;
  FAKE_CHECK(stream_context(*state, stream, context));
  *status = 0;
  if (state->streams.contains(stream) && stream->capturing) *status = stream->spoiled ? 2 : 1;
  return cuda::kSuccess;
}

FAKE_EXPORT cuThreadExchangeStreamCaptureMode(int* mode) {
  FAKE_ENTER();
  std::swap(*mode, this_thread().capture_mode);
  return cuda::kSuccess;
}

FAKE_EXPORT cuMemAlloc_v2(cuda::DevicePointer* pointer, size_t size) {
  FAKE_ENTER();
  FAKE_CHECK(check_context(this_thread().top()));
  FAKE_CHECK(check_capture_safety(*state));
  if (size == 0) return cuda::kInvalidValue;
  Allocation allocation{this_thread().top(), ++state->last_id, std::vector<char>(size)};
  *pointer = reinterpret_cast<uintptr_t>(allocation.bytes.data());
  state->allocations[*pointer] = std::move(allocation);
  return cuda::kSuccess;
}

FAKE_EXPORT cuMemFree_v2(cuda::DevicePointer pointer) {
  FAKE_ENTER();
  FAKE_CHECK(check_capture_safety(*state));
  return state->allocations.erase(pointer) == 1 ? cuda::kSuccess : cuda::kInvalidValue;
}

FAKE_EXPORT cuPointerGetAttribute(void* value, int attribute, cuda::DevicePointer pointer) {
  constexpr int kDeviceOrdinal = 9;
  FAKE_ENTER();
  const auto found = state->allocations.find(pointer);
  if (found == state->allocations.end()) return cuda::kInvalidValue;
  if (attribute == kDeviceOrdinal) {
    *static_cast<int*>(value) = found->second.context->gpu;
  } else if (attribute == cuda::kPointerBufferId) {
    *static_cast<unsigned long long*>(value) = found->second.id;
  } else if (attribute == cuda::kPointerRangeStart) {
    *static_cast<cuda::DevicePointer*>(value) = found->first;
  } else if (attribute == cuda::kPointerRangeSize) {
    *static_cast<size_t*>(value) = found->second.bytes.size();
  } else {
    return cuda::kInvalidValue;
  }
  return cuda::kSuccess;
}

FAKE_EXPORT cuMemsetD8_v2(cuda::DevicePointer to, unsigned char value, size_t size) {
  FAKE_ENTER();
  FAKE_CHECK(check_context(this_thread().top()));
  std::memset(reinterpret_cast<void*>(to), value, size);
  return cuda::kSuccess;
}

FAKE_EXPORT cuMemcpyHtoD_v2(cuda::DevicePointer to, const void* from, size_t size) {
  FAKE_ENTER();
  FAKE_CHECK(check_context(this_thread().top()));
  std::memcpy(reinterpret_cast<void*>(to), from, size);
  return cuda::kSuccess;
}

FAKE_EXPORT cuMemcpyHtoDAsync_v2(cuda::DevicePointer to, const void* from, size_t size,
                                 CUstream_st* /*stream*/) {
  return cuMemcpyHtoD_v2(to, from, size);
}

FAKE_EXPORT cuMemcpy(void* to, const void* from, size_t size) {
  FAKE_ENTER();
  std::memcpy(to, from, size);
  return cuda::kSuccess;
}

FAKE_EXPORT cuMemcpyAsync(void* to, const void* from, size_t size, CUstream_st* /*stream*/) {
  return cuMemcpy(to, from, size);
}

FAKE_EXPORT cuStreamDestroy_v2(CUstream_st* /*stream*/) { return cuda::kSuccess; }

FAKE_EXPORT cuMemcpyDtoH_v2(void* to, cuda::DevicePointer from, size_t size) {
  FAKE_ENTER();
  FAKE_CHECK(check_context(this_thread().top()));
  std::memcpy(to, reinterpret_cast<const void*>(from), size);
  return cuda::kSuccess;
}

}  // namespace anysm::fake
