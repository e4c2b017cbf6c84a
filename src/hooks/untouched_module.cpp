#include "hooks/untouched_module.hpp"

#include "base/strings.hpp"
#include "cuda/binary/line_info.hpp"
#include "spec/image_package.hpp"

namespace anysm::hooks {

std::shared_ptr<ShippedModule> UntouchedModule::of(Machine& machine, const cuda::Image& image,
                                                   bool outlives) {
  const bool is_lone_cubin = image.members().size() == 1 && image.members()[0].entry.empty();
  const bool is_worth_a_copy = image.has(cuda::MemberKind::ptx) ||
                               (is_lone_cubin && cuda::may_hold_ptx(image.members()[0].payload));
  if (outlives) return std::make_shared<UntouchedModule>(machine, image);
  std::optional<cuda::Image> kept = is_worth_a_copy ? image.kept() : std::nullopt;
  return kept ? std::make_shared<UntouchedModule>(machine, std::move(*kept)) : nullptr;
}

const char* UntouchedModule::find_kernel(const char* symbol) {
  const std::lock_guard lock(mutex_);
  return symbols_.emplace(symbol).first->c_str();
}

// PTX for another SM may have taken other branches than the cubin, which the host code goes by.
std::shared_ptr<jit::CachedBuild> UntouchedModule::build_on(const arch::Target& gpu) {
  arch::Target real = gpu;
  real.ceiling.reset();
  const cuda::Image image = image_.as_on(gpu.sm, real).value_or(image_).with_recovered_ptx();
  if (!image.has(cuda::MemberKind::ptx)) {
    throw base::Error(
        ANYSM_ERROR_UNSUPPORTED,
        base::format("it cannot keep shared memory in global memory, because '{}' lacks the PTX "
                     "that its machine code was built from",
                     name_),
        "build it with PTX for this GPU, or have it use smaller tiles or fewer stages");
  }
  return std::make_shared<jit::CachedBuild>(
      machine_.runtime, spec::image_package(image, machine_.flags), real, jit::Purpose::run);
}

}  // namespace anysm::hooks
