#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuda/tools/nvrtc.hpp"
#include "spec/headers/foreign.hpp"

// Finds the slow headers at the start of a source, such as CUB's, so that they can be precompiled.
namespace anysm::compile {

/// Whether it includes a library that takes a second or more to parse.
bool has_slow_headers(const spec::InputForm& source);

/// Without its store. Nothing unless such a library is included before the first declaration.
/// `folders` are the toolkit's, and `foreign` is what else the job may read there.
std::optional<cuda::SlowStart> slow_start_of(const cuda::NvrtcJob& job,
                                             const std::vector<std::string>& folders,
                                             const std::vector<spec::HeaderRecord>& foreign);

}  // namespace anysm::compile
