#include "compile/tool_choice.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::compile {
namespace {

// The last release of each major, newest first.
constexpr std::array<arch::Cuda, 3> kLastReleases{{arch::kNewestRelease, {12, 9}, {11, 8}}};

bool is_dropped(arch::Cuda release, arch::Sm sm) {
  return !arch::release_supports(release, sm) &&
         arch::lowest_isa(sm).value_or(arch::Isa{99, 0}) <= arch::isa_of(release);
}

int lowest_sm_of(arch::Cuda release) {
  for (const int number : arch::known_sms()) {
    if (arch::release_supports(release, {number})) return number;
  }
  return 0;
}

std::string install_advice(cuda::ToolKind kind, const arch::Target& target) {
  const char* wheel = kind == cuda::ToolKind::nvrtc       ? "nvidia-cuda-nvrtc"
                      : kind == cuda::ToolKind::nvjitlink ? "nvidia-nvjitlink"
                                                          : "nvidia-cuda-nvcc";
  for (const arch::Cuda release : kLastReleases) {
    if (!arch::release_supports(release, target.sm)) continue;
    if (target.driver && !arch::driver_loads_cubin(*target.driver, release)) continue;
    if (kind == cuda::ToolKind::nvjitlink && release.major < 12) continue;
    return base::format("install CUDA {}'s {} (pip install {}{})", release.major,
                        cuda::tool_name(kind), wheel,
                        release.major < 13 ? base::format("-cu{}", release.major) : "");
  }
  if (arch::lowest_isa(target.sm) && target.driver) return "update the NVIDIA driver";
  return base::format("install the {} of a CUDA that supports {}", cuda::tool_name(kind),
                      target.sm.name());
}

}  // namespace

bool may_serve(const cuda::Tool& tool, const arch::Target& target) {
  if (target.driver && !arch::driver_loads_cubin(*target.driver, tool.version)) return false;
  const bool in_tables = arch::lowest_isa(target.sm).has_value();
  return in_tables ? arch::release_supports(tool.version, target.sm) : tool.version.major >= 13;
}

void prefer_oldest_major(std::vector<cuda::Tool>& tools) {
  std::stable_sort(tools.begin(), tools.end(), [](const cuda::Tool& a, const cuda::Tool& b) {
    return a.version.major < b.version.major;
  });
}

void avoid_cuda_11(std::vector<cuda::Tool>& tools) {
  std::stable_partition(tools.begin(), tools.end(),
                        [](const cuda::Tool& tool) { return tool.version.major >= 12; });
}

arch::Cuda lowest_driver_for_cubin(arch::Cuda compiler) {
  return compiler.major < 11 ? compiler : arch::Cuda{compiler.major, 0};
}

arch::Isa driver_isa(const arch::Target& target) {
  return arch::isa_of(
      target.driver.value_or(arch::drivers_for(target.sm).last.value_or(kLastReleases[0])));
}

base::Error no_tool_error(cuda::ToolKind kind, const std::vector<cuda::Tool>& tools,
                          std::span<const cuda::Rejected> rejected, const arch::Target& target) {
  anysm_status code = ANYSM_ERROR_NO_COMPILER;
  std::vector<std::string> lines;
  for (const cuda::Tool& tool : tools) {
    if (tool.kind != kind) continue;
    code = ANYSM_ERROR_COMPILER_TOO_NEW;
    if (is_dropped(tool.version, target.feature_sm())) {
      lines.push_back(
          base::format("{} supports sm_{} and newer", tool.describe(), lowest_sm_of(tool.version)));
    } else if (target.driver && !arch::driver_loads_cubin(*target.driver, tool.version)) {
      lines.push_back(base::format("{} makes cubins for driver {} and newer", tool.describe(),
                                   arch::driver_branch(lowest_driver_for_cubin(tool.version))));
    } else {
      code = ANYSM_ERROR_COMPILER_TOO_OLD;
      const bool has_sm = arch::lowest_isa(target.sm) && may_serve(tool, target);
      lines.push_back(has_sm
                          ? base::format("{} is too old for this code", tool.describe())
                          : base::format("{} does not know {}", tool.describe(), target.sm.name()));
    }
  }
  if (lines.empty()) {
    lines.push_back(base::format("no {} was found; `anysm doctor` shows where anysm looks",
                                 cuda::tool_name(kind)));
  }
  for (const cuda::Rejected& copy : rejected) {
    if (copy.kind.value_or(kind) != kind) continue;
    lines.push_back(base::format("{} was rejected: {}", copy.path, copy.reason));
  }
  arch::Target wanted = target;
  if (kind == cuda::ToolKind::nvrtc) wanted.sm = target.feature_sm();
  return {code, base::join(lines, "\n"),
          install_advice(kind, wanted) +
              (kind == cuda::ToolKind::nvrtc ? ", or ship PTX with the module" : "")};
}

}  // namespace anysm::compile
