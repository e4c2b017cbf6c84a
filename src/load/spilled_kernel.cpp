#include "load/spilled_kernel.hpp"

#include <bit>

#include "base/strings.hpp"
#include "compile/twin.hpp"
#include "load/code.hpp"
#include "load/needs.hpp"

namespace anysm::load {
namespace {

// On a stream of its own, since the default one would wait for a stream that is being captured.
void upload(const cuda::Driver& driver, cuda::DevicePointer address, std::string_view bytes) {
  constexpr unsigned kNonBlocking = 1;
  cuda::Stream stream = nullptr;
  driver.check(driver.stream_create(&stream, kNonBlocking), "make a stream");
  cuda::Result result = driver.copy_to_device(address, bytes.data(), bytes.size(), stream);
  if (result == cuda::kSuccess) result = driver.stream_synchronize(stream);
  driver.stream_destroy(stream);
  driver.check(result, "write to the GPU's memory");
}

template <class Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Gives `control` a pool with slots of its size. All kernels and streams of a context share one. It
// has a slot for each block that can be resident, so that blocks may wait for each other.
void add_pool(const ActiveContext& context, ptx::SpillControl& control) {
  struct Pools {
    std::mutex mutex;
    std::map<std::tuple<uint64_t, uint32_t, uint32_t>, cuda::DevicePointer> all;
  };
  static auto* const pools = new Pools;
  const cuda::Driver& driver = context.driver();
  const auto attribute = [&](int which) {
    int value = 0;
    driver.check(driver.device_get_attribute(&value, which, context.device()), "ask about the GPU");
    return static_cast<uint32_t>(value);
  };
  control.slots_per_multiprocessor =
      std::max(attribute(cuda::kSharedBytesPerMultiprocessor) / control.kept_bytes, 1U);
  control.slot_count = control.slots_per_multiprocessor * attribute(cuda::kMultiprocessorCount);
  const size_t lock_bytes = std::bit_ceil(std::max<size_t>(size_t{4} * control.slot_count, 1024));

  const std::lock_guard lock(pools->mutex);
  cuda::DevicePointer& pool =
      pools->all[{context.ref().id, control.slot_bytes, control.slot_count}];
  if (pool == 0) {
    const size_t size = lock_bytes + size_t{control.slot_count} * control.slot_bytes;
    cuda::DevicePointer made = 0;
    const cuda::Result result = driver.memory_allocate(&made, size);
    if (result == cuda::kOutOfMemory) {
      throw base::Error(
          ANYSM_ERROR_OUT_OF_MEMORY,
          base::format("it needs {} MB of global memory for the shared memory that does not fit, "
                       "and the GPU does not have that free",
                       (size >> 20) + 1),
          "leave that much of the GPU's memory free, or use smaller tiles on this GPU");
    }
    driver.check(result, "allocate global memory in place of shared memory");
    upload(driver, made, std::string(lock_bytes, '\0'));
    pool = made;
  }
  control.locks = pool;
  control.slots = pool + lock_bytes;
}

}  // namespace

SpilledKernel::Twin& SpilledKernel::twin_for(uint64_t threads) {
  const auto most = static_cast<unsigned>(std::bit_ceil(std::clamp<uint64_t>(threads, 256, 1024)));
  if (const auto known = twins_.find(most); known != twins_.end()) return known->second;
  const jit::CachedBuild& original = *original_.build;
  original_.build->find_or_build();
  const auto package = std::make_shared<spec::Package>(
      compile::twin_spec(original.package().spec(), original.module(), original_.symbol, most));
  original.runtime().record(*package);
  const std::shared_ptr<jit::CachedBuild> build = original.sibling(package);
  try {
    build->find_or_build();
  } catch (const base::Error& error) {
    throw error.without_heading();
  }
  const compile::BuiltModule& built = build->module();
  if (built.cuda_arch != original.module().cuda_arch) {
    throw base::Error(
        ANYSM_ERROR_UNSUPPORTED,
        base::format("it cannot keep shared memory in global memory, because it runs as code for "
                     "sm_{}, and has PTX only for sm_{}",
                     original.module().cuda_arch / 10, built.cuda_arch / 10),
        "ship PTX for that SM too, or use smaller tiles on this GPU");
  }
  const ptx::LaunchNeeds needs = build->find_or_build({0})->binary->needs_of(built.kernels.at(0));
  return twins_.emplace(most, Twin{build, needs}).first->second;
}

std::pair<cuda::Module, cuda::Function> SpilledKernel::load(const cuda::Driver& driver,
                                                            const Twin& twin) const {
  cuda::Module module = nullptr;
  Code code({jit::whole_piece(twin.build)});
  const cuda::Result result = code.load([&](const char* bytes, cuda::JitOptions& options) {
    return driver.module_load(&module, bytes, options.count(), options.names(), options.values());
  });
  if (result != cuda::kSuccess) driver.fail(result, "load the kernel's twin", code.log());
  cuda::Function function = nullptr;
  driver.check(driver.module_get_function(&function, module, original_.symbol.c_str()),
               "load the kernel's twin");
  return {module, function};
}

void SpilledKernel::fill_in(const ActiveContext& context, const Twin& twin, cuda::Module module,
                            ptx::SpillControl control) const {
  const cuda::Driver& driver = context.driver();
  const auto address_of = [&](cuda::Module holder, const std::string& name) {
    cuda::DevicePointer address = 0;
    size_t size = 0;
    driver.check(driver.module_get_global(&address, &size, holder, name.c_str()),
                 base::format("find the variable '{}'", name));
    return address;
  };
  if (control.slot_bytes != 0) add_pool(context, control);
  std::string bytes(bytes_of(control));
  for (const std::string& name : twin.needs.borrowed_variables)
    bytes += bytes_of(address_of(original_.module, name));
  upload(driver, address_of(module, ptx::kSpillControl), bytes);
}

SpilledKernel::Launch SpilledKernel::prepare(const ActiveContext& context, uint64_t dynamic_bytes,
                                             uint64_t threads) {
  constexpr uint64_t kSmallestSlot = 32 << 10;
  const auto require_within_limit = [](uint64_t bytes) {
    if (bytes <= kMostSpilledBytes) return;
    throw base::Error(ANYSM_ERROR_LIMIT,
                      base::format("it needs {} bytes of shared memory, and even with global "
                                   "memory a block may have only {}",
                                   bytes, kMostSpilledBytes),
                      "ask for less");
  };
  require_within_limit(dynamic_bytes);
  const cuda::Driver& driver = context.driver();
  const std::lock_guard lock(mutex_);
  const RelaxedCapture relaxed(driver);
  Twin& twin = twin_for(threads);
  const uint64_t bytes = twin.needs.leading_shared_bytes + dynamic_bytes;
  require_within_limit(bytes - std::min<uint64_t>(twin.needs.leading_shared_bytes, 1024));

  std::pair<cuda::Module, cuda::Function> fresh;
  if (twin.kept_bytes == 0) {
    fresh = load(driver, twin);
    int fixed = 0;
    driver.check(driver.function_get_attribute(&fixed, cuda::kStaticSharedBytes, fresh.second),
                 "read a kernel's limits");
    const int limit = shared_bytes_limit(driver, context.device(), twin.build->target());
    twin.kept_bytes = (limit - fixed) / 128 * 128;
  }
  ptx::SpillControl control{.kept_bytes = twin.kept_bytes};
  if (twin.needs.reads_dynamic_size) control.dynamic_bytes = dynamic_bytes;
  if (bytes > twin.kept_bytes)
    control.slot_bytes = std::bit_ceil(std::max(bytes - twin.kept_bytes, kSmallestSlot));
  cuda::Function& function = twin.loaded[{control.slot_bytes, control.dynamic_bytes}];
  if (function == nullptr) {
    if (fresh.first == nullptr) fresh = load(driver, twin);
    try {
      fill_in(context, twin, fresh.first, control);
      driver.check(driver.function_set_attribute(fresh.second, cuda::kMaxDynamicSharedBytes,
                                                 static_cast<int>(twin.kept_bytes)),
                   "raise a kernel's limit on shared memory");
    } catch (const base::Error&) {
      driver.module_unload(fresh.first);
      throw;
    }
    function = fresh.second;
    if (control.slot_bytes != 0) {
      base::Log& log = twin.build->runtime().log;
      const std::string message = base::format(
          "kernel '{}' needs {} KB of shared memory, and a block may have {} KB on {}; the rest is "
          "kept in global memory, which is slower\n  fix: use smaller tiles or fewer stages on "
          "this "
          "GPU",
          twin.build->module().kernels[0].display_name(), bytes >> 10, twin.kept_bytes >> 10,
          twin.build->target().feature_sm().name());
      if (!log.warn_once("spilled shared memory", message)) log.info(message);
    }
  }
  return {function, static_cast<unsigned>(std::min<uint64_t>(bytes, twin.kept_bytes))};
}

}  // namespace anysm::load
