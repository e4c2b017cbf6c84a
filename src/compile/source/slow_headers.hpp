#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuda/tools/nvrtc.hpp"
#include "spec/headers/foreign.hpp"

// What NVRTC need not parse again, or need not parse at all.
namespace anysm::compile {

/// Whether it includes a library that takes a second or more to parse.
bool has_slow_headers(const spec::InputForm& source);

/// Without its store. Nothing unless such a library is included before the first declaration.
/// `folders` are the toolkit's, and `foreign` is what else the job may read there.
std::optional<cuda::SlowStart> slow_start_of(const cuda::NvrtcJob& job,
                                             const std::vector<std::string>& folders,
                                             const std::vector<spec::HeaderRecord>& foreign);

/// Whether the source means the same, if it compiles at all, without NVRTC's declarations of
/// textures and of CUDA's runtime. Leaving those out saves a fifth of a small compile.
bool can_do_with_minimal(const spec::Input& input);

}  // namespace anysm::compile
