#include "jit/image_route.hpp"

#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "compile/contents.hpp"

namespace anysm::jit {

Route route_of(const cuda::Image& image, const arch::Target& target) {
  const bool has_ptx = image.has(cuda::MemberKind::ptx);
  if (has_ptx && target.ceiling) return Route::build;
  if (!image.cubins_for(target).empty()) return Route::untouched;
  if (has_ptx) return Route::build;
  return image.has(cuda::MemberKind::cubin) ? Route::no_code : Route::untouched;
}

bool is_nvidia_library(std::string_view file_name) {
  for (const std::string_view name :
       {"cublas",   "cudnn",    "cudss",      "cufft",    "cufile",  "cupti",  "curand",
        "cusolver", "cusparse", "custatevec", "cutensor", "nccl",    "npp",    "nvcomp",
        "nvcuvid",  "nvidia-",  "nvinfer",    "nvjpeg",   "nvoptix", "nvperf", "nvshmem"}) {
    if (file_name.starts_with("lib") && file_name.substr(3).starts_with(name)) return true;
  }
  return false;
}

base::Error no_code_error(const cuda::Image& image, const arch::Target& target) {
  const std::string sms = base::join(image.sm_names(cuda::MemberKind::cubin), ", ");
  if (!image.cubins_for({target.sm}).empty()) {
    const int major = image.toolkit_major();
    return {
        ANYSM_ERROR_DRIVER_TOO_OLD,
        base::format("'{}' has no PTX, and its machine code is from CUDA {}, which needs driver {}",
                     image.name(), major, arch::driver_branch({major, 0})),
        "update the NVIDIA driver, or build it with an older CUDA"};
  }
  return {ANYSM_ERROR_UNSUPPORTED,
          base::format("'{}' has no PTX, and machine code only for {}", image.name(), sms),
          "build it with PTX, as with nvcc -gencode arch=compute_75,code=compute_75, "
          "CMAKE_CUDA_ARCHITECTURES=75-virtual or TORCH_CUDA_ARCH_LIST=7.5+PTX"};
}

std::vector<compile::KernelInfo> prebuilt_kernels(const cuda::Image& image,
                                                  const arch::Target& target) {
  std::vector<const cuda::FatbinMember*> cubins = image.cubins_for(target);
  if (cubins.empty()) {
    for (const cuda::Image::Members* members : image.inputs()) {
      const auto any = std::find_if(members->begin(), members->end(), [](const auto& member) {
        return member.kind == cuda::MemberKind::cubin;
      });
      if (any != members->end()) cubins.push_back(&*any);
    }
  }
  compile::BuiltModule listed;
  for (const cuda::FatbinMember* cubin : cubins) {
    compile::list_contents(
        cuda::read_cubin(cuda::extract_member(*cubin, image.name()), image.name()), 0, listed);
  }
  return std::move(listed.kernels.edit());
}

compile::Groups resident_groups(const compile::BuiltModule& built) {
  std::set<size_t> groups;
  for (const compile::VariableInfo& variable : built.variables) groups.insert(variable.group);
  return {groups.begin(), groups.end()};
}

}  // namespace anysm::jit
