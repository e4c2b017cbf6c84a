#include "jit/image_route.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/result/list_contents.hpp"
#include "jit/advice.hpp"
#include "spec/names.hpp"

namespace anysm::jit {

Route route_of(const cuda::Image& image, const arch::Target& target) {
  const bool has_ptx = image.has(cuda::MemberKind::ptx);
  if (has_ptx && target.ceiling) return Route::build;
  if (!image.cubins_for(target).empty()) return Route::untouched;
  if (has_ptx) return Route::build;
  return image.has(cuda::MemberKind::cubin) ? Route::no_code : Route::untouched;
}

std::vector<const char*> chosen_code(const cuda::Image& image, const arch::Target& target) {
  std::vector<const cuda::FatbinMember*> chosen;
  if (route_of(image, target) != Route::build) {
    chosen = image.cubins_for(target);
  } else {
    for (const cuda::Image::Members* members : image.inputs()) {
      const auto nearest = std::ranges::min_element(*members, {}, [&](const auto& member) {
        return std::pair(member.kind != cuda::MemberKind::ptx,
                         arch::remoteness(member.sm, target.feature_sm()));
      });
      if (nearest != members->end()) chosen.push_back(&*nearest);
    }
  }
  std::vector<const char*> code;
  code.reserve(chosen.size());
  for (const cuda::FatbinMember* member : chosen)
    code.push_back(member->payload.data() + member->offset);
  return code;
}

bool is_nvidia_library(std::string_view file_name) {
  for (const std::string_view name :
       {"checkpoint.so", "cublas",  "cudnn",    "cudss",    "cufft",      "cufile",
        "cupti",         "curand",  "cusolver", "cusparse", "custatevec", "cutensor",
        "nccl",          "npp",     "nvcomp",   "nvcuvid",  "nvidia-",    "nvinfer",
        "nvjpeg",        "nvoptix", "nvperf",   "nvshmem"}) {
    if (file_name.starts_with("lib") && file_name.substr(3).starts_with(name)) return true;
  }
  return false;
}

bool any_serves(const std::vector<cuda::Image>& images, const arch::Target& target) {
  return std::ranges::any_of(images, [&](const cuda::Image& image) {
    return !image.cubins_for(target).empty() || image.has_ptx_for(target);
  });
}

base::Error for_unchanged_program(const base::Error& obstacle, const compile::KernelInfo& kernel,
                                  const arch::Target& target) {
  std::string cause = obstacle.cause();
  for (size_t at = cause.find("'_Z"); at != std::string::npos; at = cause.find("'_Z", at + 1)) {
    const size_t size = cause.find('\'', at + 1) - at - 1;
    cause.replace(at + 1, size, spec::name_of_symbol(cause.substr(at + 1, size)));
  }
  std::string fix = obstacle.fix();
  if (obstacle.code() == ANYSM_ERROR_UNSUPPORTED && kernel.refusal) {
    fix = build_advice({target.feature_sm()}) +
          ", if its source supports that GPU; or use a newer GPU";
  } else if (obstacle.code() == ANYSM_ERROR_UNSAFE_LOWERING) {
    const std::string plain = kernel.display_name().substr(0, kernel.display_name().find('<'));
    fix = base::format(
        "{}; or, if lanes of one warp never wait for each other here, set ANYSM_SAFE_KERNELS={}",
        build_advice({target.feature_sm()}), plain.substr(plain.rfind(':') + 1));
  }
  return {obstacle.code(), cause, fix};
}

base::Error kernel_disagrees(const base::Error& disagreement, const compile::KernelInfo& kernel,
                             const arch::Target& target) {
  return {disagreement.code(),
          base::format("kernel '{}' cannot run on {}: {}", kernel.display_name(),
                       target.feature_sm().name(), disagreement.cause()),
          disagreement.fix()};
}

base::Error no_code_error(const cuda::Image& image, const arch::Target& target) {
  const arch::Cuda release = image.toolkit();
  const std::string fix = advice_for_build(release, target, is_nvidia_library(image.name()));
  if (!image.cubins_for({target.sm}).empty()) {
    return {ANYSM_ERROR_DRIVER_TOO_OLD,
            base::format("in '{}', a module has no PTX, and machine code from CUDA {}, which needs "
                         "driver {}",
                         image.name(), release.major, arch::driver_branch({release.major, 0})),
            fix};
  }
  if (has_unreadable_code(image)) {
    return {ANYSM_ERROR_UNSUPPORTED,
            base::format("in '{}', a module has {} in place of PTX, and anysm cannot tell whether "
                         "that runs here",
                         image.name(), image.has(cuda::MemberKind::ltoir) ? "LTO-IR" : "tile code"),
            fix};
  }
  return {ANYSM_ERROR_UNSUPPORTED,
          base::format("in '{}', a module has machine code for {}, and no PTX", image.name(),
                       sm_list(image.sms(cuda::MemberKind::cubin))),
          fix};
}

bool has_unreadable_code(const cuda::Image& image) {
  return image.has(cuda::MemberKind::ltoir) || image.has(cuda::MemberKind::other);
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
  return std::move(listed.kernels);
}

}  // namespace anysm::jit
