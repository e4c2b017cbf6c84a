#pragma once

#include <string>
#include <vector>

#include "cuda/tools/nvrtc.hpp"
#include "spec/resolved_spec.hpp"

// Decides which headers NVRTC gets in memory, and which folders it searches.
namespace anysm::compile {

enum class StandardHeaders {
  blank,  // the project has its own namespace std
  own,
  with_libcudacxx,  // each also includes its namesake there: see ptx/include/anysm/borrowed.h
};

/// Sets the job's source and headers: the user's, anysm's, and the toolkit's `folders`.
void give_headers(const spec::InputForm& source, const std::vector<std::string>& folders,
                  StandardHeaders standard, cuda::NvrtcJob& job);

}  // namespace anysm::compile
