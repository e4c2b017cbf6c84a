#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compile/source/given_headers.hpp"

// Makes NVRTC take source that was written for nvcc.
namespace anysm::compile {

/// What nvcc allows and NVRTC does not: names that need no header, more of namespace std, functions
/// marked __host__, lambdas marked __device__, and host variables with constructors. Each is
/// granted only after NVRTC has missed it. So it cannot clash with a source that has its own `uint`
/// or M_PI, and costs other sources nothing.
class Allowances {
 public:
  explicit Allowances(StandardHeaders standard) : standard_(standard) {}

  /// Grants what the errors of a log ask for. False if there is nothing new to grant.
  bool grant_for(std::string_view log);
  /// Sets the job's source and headers, as give_headers does, with all that was granted.
  void apply(const spec::InputForm& source, const std::vector<std::string>& folders,
             cuda::NvrtcJob& job) const;

 private:
  StandardHeaders standard_;
  std::set<std::string> lines_;                                 // to stand ahead of the source
  std::set<std::pair<std::string, std::string>> replacements_;  // in the text of the source
};

}  // namespace anysm::compile
