#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "arch/sm.hpp"
#include "cuda/find/toolchains.hpp"
#include "cuda/tools/compilers.hpp"
#include "cuda/tools/outcome.hpp"

namespace anysm::cuda {

enum class LinkKind { ptx, cubin, fatbin, ltoir, archive };

struct LinkInput {
  LinkKind kind = LinkKind::ptx;
  std::string name;
  std::string bytes;
};

struct LinkJob {
  std::vector<LinkInput> inputs;
  arch::Sm sm;  // under either name, for sm_101 and sm_110
  /// nvJitLink's own. `-lto` is added when an input is LTO-IR.
  std::vector<std::string> options;
  /// Lowered names. The link fails if the output lacks one.
  std::vector<std::string> expected_kernels;
  base::Limit limit{};
};

/// One nvJitLink library, 12.0 or later, run in compiler processes. Thread-safe.
class NvJitLink {
 public:
  NvJitLink(Tool tool, Compilers& compilers) : tool_(std::move(tool)), compilers_(compilers) {}

  const Tool& tool() const { return tool_; }
  /// Throws the failure if it cannot be asked.
  bool supports(arch::Sm sm, base::Limit limit = {}) const;

  /// Rejects where the library itself would report success or crash: no inputs, an input of the
  /// wrong kind, a cubin that is cut short or not relocatable, a symbol defined twice, a kernel
  /// that went missing.
  Outcome link(const LinkJob& job) const;

 private:
  Tool tool_;
  Compilers& compilers_;
};

}  // namespace anysm::cuda
