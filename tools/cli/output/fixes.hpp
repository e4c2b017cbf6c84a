#pragma once

#include <string>
#include <vector>

#include "arch/sm.hpp"
#include "cli/command.hpp"

namespace anysm::cli {

/// What to do, which a report prints before all else. Advice that differs only in the GPU that it
/// names is given once, for all of them.
class Fixes {
 public:
  /// `subject` is the file or distribution that needs it.
  void add(const std::string& fix, arch::Sm gpu, const std::string& subject);
  /// Those that most subjects need come first. Unless `all`, it is only a few.
  void print(const Output& output, bool all) const;

 private:
  struct Fix {
    std::string text;
    std::vector<arch::Sm> gpus{};
    std::vector<std::string> subjects{};
  };

  std::vector<Fix> fixes_;
};

}  // namespace anysm::cli
