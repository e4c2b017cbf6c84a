#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "arch/sm.hpp"
#include "cuda/find/toolchains.hpp"
#include "cuda/tools/compilers.hpp"
#include "cuda/tools/outcome.hpp"

namespace anysm::cuda {

struct PtxasJob {
  std::string_view ptx;
  std::string name;  // stands for the input in the log
  arch::Sm sm;       // under either name, for sm_101 and sm_110
  bool relocatable = false;
  std::vector<std::string> options;  // ptxas's own
  base::Limit limit{};
  bool may_be_followed = false;  // by a job with the same SM and options: see WaitingPtxas
};

/// One ptxas program, run with no shell. Thread-safe.
class Ptxas {
 public:
  Ptxas(Tool tool, Compilers& compilers) : tool_(std::move(tool)), compilers_(compilers) {}

  const Tool& tool() const { return tool_; }
  /// As its help lists them, with suffixes, in its own spelling. Throws the failure if it cannot be
  /// asked. `assemble` does not need this, since it rejects an SM that it lacks.
  std::vector<arch::Sm> supported_sms() const;
  bool supports(arch::Sm sm) const;

  Outcome assemble(const PtxasJob& job) const;

 private:
  Tool tool_;
  Compilers& compilers_;
};

}  // namespace anysm::cuda
