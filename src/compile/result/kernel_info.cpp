#include "compile/result/kernel_info.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace anysm::compile {

std::optional<base::Error> KernelInfo::obstacle_on(const arch::Target& target) const {
  constexpr uint64_t kUsualParameterBytes = 4096;
  constexpr uint64_t kMostParameterBytes = 32764;
  constexpr arch::Cuda kDriverForMore{12, 1};
  if (refusal) return refusal;
  uint64_t bytes = 0;
  for (const KernelParameter& parameter : parameters) {
    const uint64_t alignment = std::max<uint64_t>(parameter.alignment, 1);
    bytes = std::max(parameter.offset, (bytes + alignment - 1) / alignment * alignment) +
            parameter.size;
  }
  if (bytes <= kUsualParameterBytes) return std::nullopt;
  const auto too_many = [&](anysm_status code, const char* rule, const char* other_fix) {
    return base::Error(
        code, base::format("'{}' has {} bytes of parameters; {}", display_name(), bytes, rule),
        base::format("{}pass the data through a pointer", other_fix));
  };
  if (bytes > kMostParameterBytes)
    return too_many(ANYSM_ERROR_UNSUPPORTED, "the limit is 32764", "");
  if (target.feature_sm().number < 70) {
    return too_many(ANYSM_ERROR_UNSUPPORTED, "more than 4096 need sm_70 or newer", "");
  }
  if (target.driver.value_or(kDriverForMore) >= kDriverForMore) return std::nullopt;
  return too_many(ANYSM_ERROR_DRIVER_TOO_OLD, "more than 4096 need driver 530 or newer",
                  "update the NVIDIA driver, or ");
}

}  // namespace anysm::compile
