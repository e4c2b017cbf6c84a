#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cuda/binary/image.hpp"
#include "hooks/fitted_module.hpp"
#include "hooks/jit_options.hpp"

namespace anysm::hooks {

/// What the driver is to get in place of an image. With nothing set, it is the image itself.
struct Substitute {
  std::shared_ptr<FittedModule> fitted;
  std::string code;  // or else this: PTX for the driver's compiler, or unpacked cubins
  Result refusal = cuda::kSuccess;  // or else nothing, since ANYSM_CACHE_ONLY forbids the compile

  /// Null for the image itself.
  const char* bytes() const;
};

struct Load {
  std::vector<arch::Target> gpus;  // one of each SM that it may be used on
  GivenOptions options{};
  bool may_split = true;
  std::string path{};  // if it is from a file
};

/// It may compile. After a fault it warns, and leaves the image to the driver.
Substitute substitute_for(Machine& machine, const cuda::Image& image, const Load& load);

/// The image's PTX, fitted to the oldest of these GPUs and lowered if need be. It is in a fatbin
/// if it has options that only a fatbin can carry. Throws Error.
std::string fitted_ptx(Machine& machine, const cuda::Image& image,
                       const std::vector<arch::Target>& gpus);

}  // namespace anysm::hooks
