#include <algorithm>

#include "fake_driver/state.hpp"

namespace anysm::fake {
namespace {

int max_threads(const cuda::CubinKernel& kernel) {
  // A block has 65536 registers, given to each warp in steps of 8 a thread.
  const uint32_t registers = std::max<uint32_t>((kernel.registers + 7) / 8 * 8, 8);
  const uint32_t fitting = std::min<uint32_t>(65536 / registers / 128 * 128, 1024);
  return static_cast<int>(kernel.max_threads != 0 ? std::min(kernel.max_threads, fitting)
                                                  : fitting);
}

Result check_shape(const Launch& launch, const CUfunc_st& function, int sm) {
  const auto& grid = launch.grid;
  const auto& block = launch.block;
  const uint64_t threads = uint64_t{block[0]} * block[1] * block[2];
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0 || grid[0] > 0x7fffffff || grid[1] > 0xffff ||
      grid[2] > 0xffff || threads == 0 || threads > 1024 || block[2] > 64 ||
      launch.shared_bytes > static_cast<unsigned>(function.max_dynamic_shared)) {
    return cuda::kInvalidValue;
  }
  if (threads > static_cast<uint64_t>(max_threads(function.kernel))) return kOutOfResources;
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    if (launch.cluster[axis] == 0) continue;
    if (sm < 90 || grid[axis] % launch.cluster[axis] != 0) return kInvalidCluster;
  }
  return cuda::kSuccess;
}

double scribble(const Launch& launch) {
  char* address = nullptr;
  launch.arguments.at(0).copy(reinterpret_cast<char*>(&address), sizeof address);
  *address = 1;
  return 1.0 / launch.block[0] + 1e-4 * launch.block[1];
}

Result record_launch(State& state, const cuda::LaunchConfig& config, const CUfunc_st* function,
                     void* const* arguments, bool cooperative = false) {
  Launch launch{{},          {},           nullptr, config.stream,
                config.grid, config.block, {},      config.shared_bytes,
                cooperative};
  for (unsigned i = 0; i < config.attribute_count; ++i) {
    const cuda::LaunchAttribute& attribute = config.attributes[i];
    if (attribute.id == attribute.kCooperative) launch.cooperative = attribute.value[0] != 0;
    if (attribute.id == attribute.kClusterDimension) {
      std::copy_n(attribute.value.begin(), launch.cluster.size(), launch.cluster.begin());
    }
  }
  FAKE_CHECK(stream_context(state, launch.stream, launch.context));
  if (!state.functions.contains(function) || function->module->context != launch.context) {
    return kInvalidHandle;
  }
  if (function->kernel.registers == 0) return kLaunchFailed;
  FAKE_CHECK(check_shape(launch, *function, state.machine.gpus[launch.context->gpu].sm));
  if (arguments == nullptr && !function->kernel.parameters.empty()) return cuda::kInvalidValue;
  for (const cuda::CubinParameter& parameter : function->kernel.parameters) {
    launch.arguments.emplace_back(static_cast<const char*>(*arguments++), parameter.size);
  }
  launch.kernel = function->kernel.name;
  launch.image = function->module->load;
  launch.captured = state.streams.contains(launch.stream) && launch.stream->capturing;
  const double taken = state.kernel              ? state.kernel(launch)
                       : state.machine.scribbles ? scribble(launch)
                                                 : 0;
  state.clock += taken;
  if (taken < 0) state.fault = kIllegalAddress;
  state.launches.push_back(std::move(launch));
  return cuda::kSuccess;
}

Result launch_with_config(const cuda::LaunchConfig* config, CUfunc_st* function, void** arguments,
                          void** /*extra*/) {
  FAKE_ENTER_AS("cuLaunchKernelEx");
  return record_launch(*state, *config, function, arguments);
}

}  // namespace

FAKE_EXPORT_SINCE(11080, cuLaunchKernelEx, launch_with_config);

FAKE_EXPORT cuLaunchKernel(CUfunc_st* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                           unsigned by, unsigned bz, unsigned shared, CUstream_st* stream,
                           void** arguments, void** /*extra*/) {
  FAKE_ENTER();
  return record_launch(*state, {{gx, gy, gz}, {bx, by, bz}, shared, stream}, function, arguments);
}

FAKE_EXPORT cuLaunchCooperativeKernel(CUfunc_st* function, unsigned gx, unsigned gy, unsigned gz,
                                      unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                      CUstream_st* stream, void** arguments) {
  FAKE_ENTER();
  const cuda::LaunchConfig config{{gx, gy, gz}, {bx, by, bz}, shared, stream};
  return record_launch(*state, config, function, arguments, true);
}

void run_kernels_with(std::function<double(const Launch&)> kernel) {
  const Locked state;
  state->kernel = std::move(kernel);
  state->fault = cuda::kSuccess;
}

FAKE_EXPORT cuEventCreate(CUevent_st** event, unsigned /*flags*/) {
  FAKE_ENTER();
  *event = add(state->events);
  return cuda::kSuccess;
}

FAKE_EXPORT cuEventRecord(CUevent_st* event, CUstream_st* /*stream*/) {
  FAKE_ENTER();
  event->time = state->clock;
  return cuda::kSuccess;
}

FAKE_EXPORT cuEventElapsedTime(float* milliseconds, CUevent_st* start, CUevent_st* end) {
  FAKE_ENTER();
  *milliseconds = static_cast<float>(end->time - start->time);
  return cuda::kSuccess;
}

FAKE_EXPORT cuEventDestroy_v2(CUevent_st* event) {
  FAKE_ENTER();
  return state->events.erase(event) == 1 ? Result{cuda::kSuccess} : Result{kInvalidHandle};
}

FAKE_EXPORT cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunc_st* function,
                                                        int threads, size_t shared) {
  FAKE_ENTER();
  if (!state->functions.contains(function) || threads < 1) return cuda::kInvalidValue;
  const int room = arch::shared_memory_of({state->machine.gpus[function->module->context->gpu].sm})
                       .per_multiprocessor;
  *blocks = shared > static_cast<size_t>(function->max_dynamic_shared)
                ? 0
                : std::min(2048 / threads, room / std::max(static_cast<int>(shared), 1));
  return cuda::kSuccess;
}

FAKE_EXPORT cuFuncGetAttribute(int* value, int attribute, CUfunc_st* function) {
  FAKE_ENTER();
  if (!state->functions.contains(function)) return kInvalidHandle;
  const cuda::CubinKernel& kernel = function->kernel;
  const std::map<int, int64_t> values = {
      {cuda::kMaxThreadsPerBlock, max_threads(kernel)},
      {cuda::kStaticSharedBytes, kernel.shared_bytes},
      {cuda::kLocalBytes, kernel.stack_bytes},
      {cuda::kPtxVersion, function->module->load.sm},
      {cuda::kRegisterCount, kernel.registers},
      {cuda::kMaxDynamicSharedBytes, function->max_dynamic_shared}};
  if (!values.contains(attribute)) return cuda::kInvalidValue;
  *value = static_cast<int>(values.at(attribute));
  return cuda::kSuccess;
}

FAKE_EXPORT cuFuncSetAttribute(CUfunc_st* function, int attribute, int value) {
  FAKE_ENTER();
  if (!state->functions.contains(function)) return kInvalidHandle;
  const int limit =
      arch::shared_memory_of({state->machine.gpus[function->module->context->gpu].sm}).per_block;
  if (attribute != cuda::kMaxDynamicSharedBytes || value < 0 ||
      value > limit - static_cast<int>(function->kernel.shared_bytes)) {
    return cuda::kInvalidValue;
  }
  function->max_dynamic_shared = value;
  return cuda::kSuccess;
}

}  // namespace anysm::fake
