#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "ptx/goal.hpp"
#include "ptx/index/module.hpp"

namespace anysm::ptx {

/// From best to worst.
enum class Verdict {
  as_written,  // at most the header and directives without effect on results change
  lowered,
  refused,
};

struct Outcome {
  Verdict verdict = Verdict::as_written;
  /// When lowered: the names of the rules, sorted.
  std::vector<std::string> rules;
  /// When refused: unsupported, unsafe_lowering, or compiler_too_old if only the ISA is in the way.
  std::optional<base::Error> error;
};

struct Assessment {
  /// One for each kernel that was asked about, with all that it reaches.
  std::vector<Outcome> kernels;
  /// The visible device functions, taken together, which is what a link needs of a library.
  Outcome library;
};

/// Says how each kernel, in the order of Module::kernels(), can meet the goal. No instruction is
/// read when the header already fits. Throws Error (optix_ptx).
Assessment assess(const Module& module, const Goal& goal);
/// The same, but it ends with the first kernel that needs a newer GPU, if there is one.
Assessment assess_while_all_run(const Module& module, const Goal& goal);
/// The same for some kernels only, in the order given, at the cost of what they reach. `library`
/// is not assessed.
Assessment assess(const Module& module, const Goal& goal, std::span<const size_t> kernels);

/// What the analysis of thread scheduling finds in the kernels that assess() does not put through
/// it, because they were compiled for a GPU below sm_70. Each hazard is listed once.
std::vector<base::Error> unchecked_hazards(const Module& module, const Goal& goal);

}  // namespace anysm::ptx
