#include "hooks/jit_options.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/strings.hpp"
#include "hooks/host_files.hpp"

namespace anysm::hooks {
namespace {

// CUjit_option.
enum Option : int {
  kMaxRegisters = 0,
  kWallTime = 2,
  kInfoLog = 3,
  kInfoLogSize = 4,
  kErrorLog = 5,
  kErrorLogSize = 6,
  kOptimisationLevel = 7,
  kTargetFromContext = 8,
  kTarget = 9,
  kFallbackStrategy = 10,
  kDebugInfo = 11,
  kVerbose = 12,
  kLineInfo = 13,
  kCacheMode = 14,
};

unsigned number_in(void* value) {
  return static_cast<unsigned>(reinterpret_cast<uintptr_t>(value));
}

}  // namespace

std::optional<std::vector<std::string>> GivenOptions::for_pipeline() const {
  constexpr unsigned kUsualLevel = 3;  // ptxas has no higher one
  if (count > 0 && (names == nullptr || values == nullptr)) return std::nullopt;
  std::vector<std::string> options;
  for (unsigned i = 0; i < count; ++i) {
    const unsigned value = number_in(values[i]);
    switch (names[i]) {
      case kMaxRegisters:
        if (value != 0) options.push_back(base::format("--maxrregcount={}", value));
        break;
      case kOptimisationLevel:
        if (value < kUsualLevel) options.push_back(base::format("--ptxas-options=-O{}", value));
        break;
      case kCacheMode:
        if (value != 0)
          options.push_back(base::format("--ptxas-options=-dlcm={}", value == 1 ? "cg" : "ca"));
        break;
      case kDebugInfo:
      case kLineInfo:
        if (value != 0) options.emplace_back(names[i] == kDebugInfo ? "-G" : "-lineinfo");
        break;
      case kWallTime:
      case kInfoLog:
      case kInfoLogSize:
      case kErrorLog:
      case kErrorLogSize:
      case kTargetFromContext:
      case kTarget:
      case kFallbackStrategy:
      case kVerbose:
        break;
      default:
        return std::nullopt;
    }
  }
  return options;
}

void GivenOptions::clear_logs() const {
  if (names == nullptr || values == nullptr) return;
  for (unsigned buffer = 0; buffer < count; ++buffer) {
    if ((names[buffer] != kInfoLog && names[buffer] != kErrorLog) || values[buffer] == nullptr)
      continue;
    for (unsigned size = 0; size < count; ++size) {
      if (names[size] == names[buffer] + 1 && number_in(values[size]) > 0) {
        *static_cast<char*>(values[buffer]) = '\0';
      }
    }
  }
}

void GivenOptions::report_link(double seconds) const {
  const auto milliseconds = static_cast<float>(seconds * 1000);
  for (unsigned i = 0; i < count; ++i) {
    if (names[i] == kInfoLogSize || names[i] == kErrorLogSize) values[i] = nullptr;
    if (names[i] == kWallTime)
      std::memcpy(static_cast<void*>(&values[i]), &milliseconds, sizeof milliseconds);
  }
}

void** GivenOptions::target() const {
  if (names == nullptr || values == nullptr) return nullptr;
  const int* found = std::find(names, names + count, kTarget);
  return found != names + count ? values + (found - names) : nullptr;
}

RealJitTarget::RealJitTarget(const GivenOptions& options, Machine& machine, const void* caller) {
  constexpr unsigned kNumberBits = 0xffff;  // the others stand for the suffixes a and f
  void** value = options.target();
  if (value == nullptr) return;
  const arch::Target* current = machine.current_gpu();
  const arch::Target& gpu = current != nullptr ? *current : machine.gpus[0];
  const arch::Sm asked{static_cast<int>(number_in(*value) & kNumberBits)};
  if (asked == gpu.sm) return;
  const HostFile* file = HostFile::at(machine, caller);
  if (file == nullptr || file->presenter().world_on(gpu).sm != asked) {
    other_sm_ = asked;
    return;
  }
  changed_ = value;
  given_ = std::exchange(*value, reinterpret_cast<void*>(static_cast<uintptr_t>(gpu.sm.number)));
}

RealJitTarget::~RealJitTarget() {
  if (changed_ != nullptr) *changed_ = given_;
}

}  // namespace anysm::hooks
