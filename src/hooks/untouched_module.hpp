#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "cuda/binary/image.hpp"
#include "hooks/shipped_module.hpp"

namespace anysm::hooks {

/// A module whose own cubin the driver runs. Its PTX is kept only for a launch that asks for more
/// shared memory than the GPU has.
class UntouchedModule : public ShippedModule {
 public:
  /// Null if the image can have no PTX. It is copied unless it `outlives` the module.
  static std::shared_ptr<ShippedModule> of(Machine& machine, const cuda::Image& image,
                                           bool outlives);
  UntouchedModule(Machine& machine, cuda::Image image)
      : ShippedModule(machine, image.name()), image_(std::move(image)) {}

  const char* find_kernel(const char* symbol) override;
  std::shared_ptr<jit::CachedBuild> build_on(const arch::Target& gpu) override;

 private:
  cuda::Image image_;
  std::mutex mutex_;
  std::set<std::string> symbols_;
};

}  // namespace anysm::hooks
