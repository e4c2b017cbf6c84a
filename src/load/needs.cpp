#include "load/needs.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace anysm::load {
namespace {

// A launch gets this much without asking for more.
constexpr int kUsualSharedBytes = 48 << 10;

}  // namespace

Attributes attributes_of(const cuda::Driver& driver, cuda::Function function) {
  return {[&driver, function](int* value, int attribute) {
            return driver.function_get_attribute(value, attribute, function);
          },
          [&driver, function](int attribute, int value) {
            return driver.function_set_attribute(function, attribute, value);
          }};
}

int shared_bytes_limit(const cuda::Driver& driver, cuda::Device device) {
  int limit = 0;
  driver.device_get_attribute(&limit, cuda::kSharedBytesOptIn, device);
  return std::max(limit, kUsualSharedBytes);
}

int shared_bytes_limit(const cuda::Driver& driver, cuda::Device device, const arch::Target& gpu) {
  const int limit = shared_bytes_limit(driver, device);
  return gpu.ceiling ? std::min(limit, arch::shared_memory_of(*gpu.ceiling).per_block) : limit;
}

std::string too_much_shared_memory(int64_t dynamic, int fixed, int limit) {
  return base::format(
      "it asks for {} bytes of dynamic and {} of static shared memory, and a block may have {}",
      dynamic, fixed, limit);
}

cuda::Result apply_needs(const ptx::LaunchNeeds& needs, const cuda::Driver& driver,
                         cuda::Device device, const Attributes& kernel) {
  if (needs.added_shared_bytes == 0) return cuda::kSuccess;
  int fixed = 0;
  int allowed = 0;
  if (const cuda::Result result = kernel.get(&fixed, cuda::kStaticSharedBytes)) return result;
  if (const cuda::Result result = kernel.get(&allowed, cuda::kMaxDynamicSharedBytes)) return result;
  const auto total = std::min<uint64_t>(kUsualSharedBytes + needs.added_shared_bytes,
                                        shared_bytes_limit(driver, device));
  const int as_written = static_cast<int>(total) - fixed;
  return as_written > allowed ? kernel.set(cuda::kMaxDynamicSharedBytes, as_written)
                              : cuda::kSuccess;
}

}  // namespace anysm::load
