#pragma once

#include <string>
#include <vector>

#include "compile/result/built_module.hpp"
#include "cuda/binary/image.hpp"

// What becomes of a module of an unchanged program on one GPU. The hooks, `check` and `warm` all
// ask here.
namespace anysm::jit {

enum class Route {
  untouched,  // the driver gets it as it is
  build,      // its PTX goes through the pipeline
  no_code,    // it has machine code for other GPUs, and no PTX
};

/// Under ANYSM_MAX_ARCH, PTX is built even if a cubin fits.
Route route_of(const cuda::Image& image, const arch::Target& target);

/// The code of each member that the route takes, to compare two images by.
std::vector<const char*> chosen_code(const cuda::Image& image, const arch::Target& target);

/// NVIDIA's libraries choose their code by the GPU that they see, and are left alone.
bool is_nvidia_library(std::string_view file_name);

/// Whether any of the images runs on the target as it is. NVIDIA's libraries are judged so, since
/// they also have modules for other GPUs, which they do not load on this one.
bool any_serves(const std::vector<cuda::Image>& images, const arch::Target& target);

/// A kernel's obstacle for somebody who has the built program and does not write its code: with the
/// names of C++, and a fix that needs no change to the source.
base::Error for_unchanged_program(const base::Error& obstacle, const compile::KernelInfo& kernel,
                                  const arch::Target& target);
/// The same from a Presenter's disagreement.
base::Error kernel_disagrees(const base::Error& disagreement, const compile::KernelInfo& kernel,
                             const arch::Target& target);

/// For an image that has neither PTX nor machine code that serves the target.
base::Error no_code_error(const cuda::Image& image, const arch::Target& target);

/// Whether the image has code of a kind that anysm cannot read, such as tile code or LTO-IR.
bool has_unreadable_code(const cuda::Image& image);

/// The kernels in the image's machine code for the target, or else in any of its machine code.
std::vector<compile::KernelInfo> prebuilt_kernels(const cuda::Image& image,
                                                  const arch::Target& target);

}  // namespace anysm::jit
