#include "jit/advice.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace anysm::jit {
namespace {

// An SM that no table knows is newer than all that they do know.
bool is_dropped_by(int major, arch::Sm gpu) {
  const std::optional<int> last = arch::last_major_with(gpu);
  return last && major > *last;
}

arch::Sm oldest_sm_of(int major) {
  return {*std::ranges::find_if(arch::known_sms(),
                                [&](int number) { return !is_dropped_by(major, {number}); })};
}

}  // namespace

std::string sm_list(const std::vector<arch::Sm>& sms) {
  std::vector<std::string> names;
  names.reserve(sms.size());
  for (const arch::Sm sm : sms) names.push_back(sm.name().substr(names.empty() ? 0 : 3));
  return base::join(names, ", ");
}

std::string build_advice(const std::vector<arch::Sm>& gpus) {
  std::vector<std::string> numbers;
  std::vector<std::string> capabilities;
  for (const arch::Sm gpu : gpus) {
    numbers.push_back(std::to_string(gpu.number));
    capabilities.push_back(base::format("{}.{}", gpu.major(), gpu.number % 10));
  }
  return base::format(
      "build it with CMAKE_CUDA_ARCHITECTURES={0}{1}{0} or TORCH_CUDA_ARCH_LIST={0}{2}{0}",
      gpus.size() > 1 ? "'" : "", base::join(numbers, ";"), base::join(capabilities, ";"));
}

std::string suitable_releases(const arch::Target& gpu) {
  constexpr arch::Cuda kOldestInUse{11, 1};
  const arch::Cuda first = arch::drivers_for(gpu.sm).first;
  std::optional<int> last = arch::last_major_with(gpu.sm);
  if (gpu.driver && gpu.driver->major < last.value_or(arch::kNewestRelease.major))
    last = gpu.driver->major;
  if (first <= kOldestInUse) return last ? base::format("CUDA {} or older", *last) : "";
  return base::format("CUDA {} or newer{}", first.text(),
                      last ? base::format(", but not CUDA {}", *last + 1) : "");
}

std::string advice_for_build(arch::Cuda release, const arch::Target& gpu, bool is_nvidias) {
  const arch::Cuda first = arch::drivers_for(gpu.sm).first;
  const std::string rebuild = is_nvidias ? "" : ", or " + build_advice({gpu.sm});
  if (is_dropped_by(release.major, gpu.sm)) {
    const int last = *arch::last_major_with(gpu.sm);
    return base::format("this is a CUDA {} build, which starts at {}; install one for CUDA {}",
                        release.major, oldest_sm_of(release.major).name(),
                        gpu.driver ? std::min(last, gpu.driver->major) : last);
  }
  if (gpu.driver && release.major > gpu.driver->major) {
    return base::format(
        "this is a CUDA {} build, which needs driver {}; update the NVIDIA driver{}", release.major,
        arch::driver_branch({release.major, 0}),
        first.major > gpu.driver->major
            ? ""
            : base::format(", or install one for CUDA {}", gpu.driver->major));
  }
  if (release != arch::Cuda{} && release < first) {
    return base::format("this build is from a CUDA that does not know {}; install one for {}",
                        gpu.sm.name(), suitable_releases(gpu));
  }
  return base::format("install a {} that has code for {}{}", is_nvidias ? "release" : "build",
                      gpu.sm.name(), rebuild);
}

}  // namespace anysm::jit
