#include "fake_driver/state.hpp"

#include <algorithm>

namespace anysm::fake {
namespace {

struct Shared {
  std::mutex mutex;
  State state;
};

// Never destroyed: hosts call the driver from their static destructors.
Shared& shared() {
  static Shared* const one = [] {
    auto* made = new Shared;
    made->state.machine = machine_from_environment();
    return made;
  }();
  return *one;
}

}  // namespace

Locked::Locked() : state_(shared().state), lock_(shared().mutex) { this_thread().in_call = true; }

Locked::~Locked() { this_thread().in_call = false; }

ThreadState& this_thread() {
  thread_local ThreadState thread;
  return thread;
}

Result admit(State& state, std::string_view function) {
  const auto counted = state.calls.find(function);
  counted != state.calls.end() ? ++counted->second : state.calls[std::string(function)] = 1;
  if (state.machine.init_error == cuda::kStubLibrary) return cuda::kStubLibrary;
  const bool names_errors = function.starts_with("cuGetError");
  const bool counts =
      state.failing_function.empty() ? !names_errors : state.failing_function == function;
  if (counts && state.calls_until_failure > 0 && --state.calls_until_failure == 0) {
    return state.failure;
  }
  const bool needs_init = !names_errors && function != "cuInit" && function != "cuDriverGetVersion";
  return needs_init && !state.initialised ? cuda::kNotInitialized : cuda::kSuccess;
}

Result check_context(const CUctx_st* context) {
  if (context == nullptr) return cuda::kInvalidContext;
  return context->alive ? cuda::kSuccess : cuda::kContextDestroyed;
}

Result stream_context(State& state, CUstream_st* stream, CUctx_st*& context) {
  constexpr uintptr_t kPerThreadStream = 2;
  if (reinterpret_cast<uintptr_t>(stream) <= kPerThreadStream) {
    context = this_thread().top();
    return check_context(context);
  }
  if (!state.streams.contains(stream)) return kInvalidHandle;
  context = stream->context;
  return context->alive && context->id == stream->context_id ? cuda::kSuccess
                                                             : cuda::kContextDestroyed;
}

Result check_capture_safety(State& state) {
  if (this_thread().capture_mode == cuda::kCaptureModeRelaxed) return cuda::kSuccess;
  Result result = cuda::kSuccess;
  for (const auto& owned : state.streams) {
    if (!owned.second->capturing) continue;
    owned.second->spoiled = true;
    result = kCaptureUnsupported;
  }
  return result;
}

CUctx_st* make_context(State& state, int gpu) {
  const auto free = std::find_if(state.contexts.begin(), state.contexts.end(),
                                 [](const CUctx_st& context) { return !context.alive; });
  CUctx_st& context = free != state.contexts.end() ? *free : state.contexts.emplace_back();
  context = {true, gpu, ++state.last_id};
  return &context;
}

void drop_module(State& state, const CUmod_st* module) {
  for (const auto& function : module->functions) state.functions.erase(&function.second);
  state.modules.erase(module);
}

void empty_context(State& state, const CUctx_st* context) {
  for (auto next = state.modules.begin(); next != state.modules.end();) {
    const CUmod_st* module = (next++)->first;
    if (module->context == context) drop_module(state, module);
  }
  std::erase_if(state.allocations,
                [&](const auto& allocation) { return allocation.second.context == context; });
}

}  // namespace anysm::fake
