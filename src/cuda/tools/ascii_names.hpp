#pragma once

#include <string>
#include <utility>
#include <vector>

#include "compiler_process/job.hpp"

namespace anysm::cuda {

/// NVRTC for Windows finds no source or header whose name is not ASCII, even in memory. This gives
/// such files of a job other names, and puts the real ones back into the log.
class AsciiNames {
 public:
  void apply_to(compiler_process::Job& job);
  void restore_in(std::string& log) const;

 private:
  std::vector<std::pair<std::string, std::string>> real_and_ascii_;
};

}  // namespace anysm::cuda
