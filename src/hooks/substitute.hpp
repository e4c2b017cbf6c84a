#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cuda/binary/image.hpp"
#include "hooks/fitted_module.hpp"
#include "hooks/host_files.hpp"
#include "hooks/jit_options.hpp"

namespace anysm::hooks {

/// What the driver is to get in place of an image. With nothing set, it is the image itself.
struct Substitute {
  std::shared_ptr<FittedModule> fitted{};
  std::string code{};  // or else this: PTX for the driver's compiler, or unpacked cubins
  /// Set with `fitted` or with PTX, for the cubin of a link that the hooks took part in, and
  /// for an UntouchedModule.
  std::shared_ptr<ShippedModule> shipped = fitted;
  Result refusal = cuda::kSuccess;  // or else nothing, since ANYSM_CACHE_ONLY forbids the compile

  /// Null for the image itself.
  const char* bytes() const;
};

/// Whose code an image is.
struct Owner {
  HostFile* file = nullptr;
  bool holds_image = false;  // if not, it only loads it, from disk or from memory

  /// `image` may be null. `caller` is an address in the code that loads it.
  static Owner of(Machine& machine, const void* image, const void* caller);
  /// Whether the image is part of one of PyTorch's libraries.
  bool is_left_alone() const;
  /// The image as the file's world needs it, on GPUs that all need the same.
  cuda::Image code_for(const cuda::Image& image, const std::vector<arch::Target>& gpus) const;
  /// Why the image's kernels must not run. Under `--present none` this only warns.
  std::optional<base::Error> disagreement(Machine& machine, const cuda::Image& image, int cuda_arch,
                                          const arch::Target& gpu) const;
};

struct Load {
  std::vector<arch::Target> gpus;  // one of each SM that it may be used on
  Owner owner{};
  GivenOptions options{};
  bool may_split = true;
  std::string path{};  // if it is from a file
};

/// It may compile. After a fault it warns, and leaves the image to the driver.
Substitute substitute_for(Machine& machine, const cuda::Image& image, const Load& load);

/// The image's PTX for the driver's compiler, fitted to each of the GPUs and lowered if need be. It
/// is in a fatbin if there are several, or if it has options that only a fatbin can carry.
/// `shipped` gets its kernels. Throws Error.
std::string fitted_ptx(Machine& machine, const cuda::Image& image, const Load& load,
                       ShippedModule& shipped);

}  // namespace anysm::hooks
