#pragma once

#include <string>
#include <vector>

#include "arch/target.hpp"

// What to tell somebody whose build of a program or package does not run on their GPU. It follows
// from the CUDA release of the build and from the GPU and its driver alone. `check`, `doctor` and
// the hooks all ask here.
namespace anysm::jit {

/// "sm_75, 80, 90a".
std::string sm_list(const std::vector<arch::Sm>& sms);

/// "build it for sm_61, as with ...", naming the setting of each usual build system.
std::string build_advice(const std::vector<arch::Sm>& gpus);

/// The releases whose builds can have machine code that runs there, such as "CUDA 12 or older".
/// Empty if that goes for all.
std::string suitable_releases(const arch::Target& gpu);

/// The fix for a file that `release` built, and that has no code for the GPU or needs a newer
/// driver. `release` is zero if it is not known. Nobody can rebuild one of NVIDIA's libraries.
std::string advice_for_build(arch::Cuda release, const arch::Target& gpu, bool is_nvidias);

}  // namespace anysm::jit
