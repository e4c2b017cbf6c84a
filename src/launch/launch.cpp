#include <algorithm>

#include "base/strings.hpp"
#include "cuda/driver/driver_devices.hpp"
#include "launch/loaded_kernel.hpp"
#include "load/needs.hpp"

namespace anysm::launch {
namespace {

constexpr std::array<uint64_t, 3> kMaxGrid{0x7fffffff, 0xffff, 0xffff};
constexpr unsigned kUsualBlock = 256;

template <class Triple>
std::string describe_extent(const Triple& sizes) {
  return base::format("{} x {} x {}", sizes[0], sizes[1], sizes[2]);
}

std::array<unsigned, 3> block_to_cover(const anysm_launch& launch, unsigned max_threads) {
  const unsigned threads = std::clamp(max_threads, 1U, kUsualBlock);
  if (launch.extent[1] == 1 && launch.extent[2] == 1) return {threads, 1, 1};
  const unsigned width = std::min(threads, 32U);
  return {width, threads / width, 1};
}

bool may_be_captured(cuda::Stream stream) { return reinterpret_cast<uintptr_t>(stream) > 1; }

}  // namespace

void LoadedKernel::launch(const anysm_launch& launch, void** arguments) {
  const bool covers = (launch.flags & ANYSM_LAUNCH_COVER) != 0;
  if (covers && (launch.extent[0] == 0 || launch.extent[1] == 0 || launch.extent[2] == 0)) return;
  cuda::LaunchConfig config = shape(launch);
  const cuda::Function function = function_for(config);
  if (may_be_captured(config.stream) && !binary_.is_pinned()) {
    int capture = 0;
    if (driver_.stream_is_capturing(config.stream, &capture) != cuda::kSuccess || capture != 0)
      binary_.pin();
  }
  const auto& grid = config.grid;
  const auto& block = config.block;
  cuda::Result result = cuda::kSuccess;
  if ((launch.cluster[0] | launch.cluster[1] | launch.cluster[2]) != 0) {
    result = launch_in_clusters(function, launch, config, arguments);
  } else if ((launch.flags & ANYSM_LAUNCH_COOPERATIVE) != 0) {
    result = driver_.launch_cooperative(function, grid[0], grid[1], grid[2], block[0], block[1],
                                        block[2], config.shared_bytes, config.stream, arguments);
  } else {
    result = driver_.launch(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                            config.shared_bytes, config.stream, arguments, nullptr);
  }
  if (result != cuda::kSuccess) explain_failure(result, config);
}

cuda::LaunchConfig LoadedKernel::shape(const anysm_launch& launch) const {
  cuda::LaunchConfig config{{},
                            {launch.block[0], launch.block[1], launch.block[2]},
                            launch.shared_bytes,
                            launch.stream,
                            nullptr,
                            0};
  const bool covers = (launch.flags & ANYSM_LAUNCH_COVER) != 0;
  if (covers && config.block == std::array<unsigned, 3>{})
    config.block = block_to_cover(launch, max_threads());
  for (size_t axis = 0; axis < 3; ++axis) {
    uint64_t blocks = launch.extent[axis];
    if (blocks == 0 || config.block[axis] == 0) {
      throw launch_error(
          base::format("the grid is {} and the block {}", describe_extent(launch.extent),
                       describe_extent(config.block)),
          "make every size at least 1");
    }
    if (covers) {
      const uint64_t cluster = std::max(launch.cluster[axis], 1U);
      blocks = ((blocks - 1) / (config.block[axis] * cluster) + 1) * cluster;
    }
    if (blocks - 1 >= kMaxGrid[axis]) {
      throw launch_error(base::format("it needs {} blocks along {}, and the limit is {}", blocks,
                                      "xyz"[axis], kMaxGrid[axis]),
                         "use larger blocks, or loop in the kernel");
    }
    config.grid[axis] = static_cast<unsigned>(blocks);
  }
  return config;
}

// Only ever raised: another thread, or a graph, may rely on a higher limit.
bool LoadedKernel::allow_shared_bytes(unsigned dynamic) {
  const std::lock_guard lock(raising_);
  const auto allowed = static_cast<unsigned>(attribute(cuda::kMaxDynamicSharedBytes));
  if (dynamic > allowed) {
    if (int64_t{dynamic} + attribute(cuda::kStaticSharedBytes) >
        load::shared_bytes_limit(driver_, device_, build_.target()))
      return false;
    const load::RelaxedCapture relaxed(driver_);
    driver_.check(driver_.function_set_attribute(function_, cuda::kMaxDynamicSharedBytes,
                                                 static_cast<int>(dynamic)),
                  "raise a kernel's limit on shared memory");
  }
  allowed_shared_bytes_.store(std::max(dynamic, allowed), std::memory_order_release);
  return true;
}

cuda::Function LoadedKernel::function_for(cuda::LaunchConfig& config) {
  if (!must_spill_ &&
      (config.shared_bytes <= allowed_shared_bytes_.load(std::memory_order_acquire) ||
       allow_shared_bytes(config.shared_bytes))) {
    return function_;
  }
  const load::SpilledKernel::Launch twin = spill(config);
  config.shared_bytes = twin.shared_bytes;
  return twin.function;
}

int LoadedKernel::occupancy(unsigned block_threads, unsigned shared_bytes) {
  cuda::LaunchConfig config{{}, {block_threads, 1, 1}, shared_bytes};
  const cuda::Function function = function_for(config);
  int blocks = 0;
  driver_.check(
      driver_.occupancy(&blocks, function, static_cast<int>(block_threads), config.shared_bytes),
      "work out a kernel's occupancy");
  return blocks;
}

load::SpilledKernel::Launch LoadedKernel::spill(const cuda::LaunchConfig& config) {
  try {
    return spilled_.prepare(load::ActiveContext(driver_, context_), config.shared_bytes,
                            uint64_t{config.block[0]} * config.block[1] * config.block[2]);
  } catch (const base::Error& error) {
    const std::string sizes =
        must_spill_ ? "it has more static shared memory than this GPU allows"
                    : load::too_much_shared_memory(
                          config.shared_bytes, attribute(cuda::kStaticSharedBytes),
                          load::shared_bytes_limit(driver_, device_, build_.target()));
    throw launch_error(sizes + '\n' + error.cause(), error.fix());
  }
}

cuda::Result LoadedKernel::launch_in_clusters(cuda::Function function, const anysm_launch& launch,
                                              cuda::LaunchConfig config, void** arguments) const {
  if (driver_.launch_ex == nullptr) {
    throw launch_error("clusters need sm_90 and driver 520", "launch without a cluster size");
  }
  std::array<cuda::LaunchAttribute, 2> attributes{{
      {cuda::LaunchAttribute::kClusterDimension,
       {std::max(launch.cluster[0], 1U), std::max(launch.cluster[1], 1U),
        std::max(launch.cluster[2], 1U)}},
      {cuda::LaunchAttribute::kCooperative, {1}},
  }};
  config.attributes = attributes.data();
  config.attribute_count = (launch.flags & ANYSM_LAUNCH_COOPERATIVE) != 0 ? 2 : 1;
  return driver_.launch_ex(&config, function, arguments, nullptr);
}

base::Error LoadedKernel::launch_error(const std::string& cause, const std::string& fix) const {
  arch::Target gpu = cuda::device_target(driver_, device_);
  cuda::add_names(driver_, device_, gpu);
  return {ANYSM_ERROR_LAUNCH,
          base::format("cannot launch '{}' on {}\n{}", info_.display_name(), gpu.describe(),
                       base::indent(cause, "  ")),
          fix};
}

void LoadedKernel::explain_failure(cuda::Result result, const cuda::LaunchConfig& config) const {
  const uint64_t threads = uint64_t{config.block[0]} * config.block[1] * config.block[2];
  if (threads > max_threads()) {
    throw launch_error(
        base::format("the block has {} threads, and the kernel allows {}", threads, max_threads()),
        "use a smaller block, or give the kernel __launch_bounds__ for this size");
  }
  const std::string action = base::format(
      "run a grid of {} blocks of {}", describe_extent(config.grid), describe_extent(config.block));
  try {
    driver_.fail(result, action);
  } catch (const base::Error& error) {
    if (error.code() != ANYSM_ERROR_DRIVER) throw;
    throw launch_error(
        error.cause(),
        "check the sizes, the cluster and the stream; a cooperative grid must fit the GPU at "
        "once; if an earlier kernel failed, compute-sanitizer will find it");
  }
}

}  // namespace anysm::launch
