#pragma once

#include <set>
#include <string>
#include <string_view>

#include "compile/given_headers.hpp"

namespace anysm::compile {

/// What nvcc allows and NVRTC does not: names that need no header, more of namespace std, functions
/// marked __host__, lambdas marked __device__, and static variables with constructors in functions that no kernel calls. Each is granted only after NVRTC has missed it.
/// So it cannot clash with a source that has its own `uint` or M_PI, and costs other sources
/// nothing.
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
  std::set<std::string> lines_;    // to stand ahead of the source
  std::set<std::string> statics_;  // lines of the source that define a static variable
};

}  // namespace anysm::compile
