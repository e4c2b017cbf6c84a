#pragma once

#include <vector>

#include "cli/command.hpp"
#include "cli/inputs/workload.hpp"
#include "fleet/check.hpp"

namespace anysm::cli {

/// What `check` found: for each module, one finding for each of the workload's distinct targets.
struct CheckReport {
  Workload workload;
  std::vector<std::vector<fleet::Finding>> findings;

  /// Each distinct answer once, with the number of GPUs that get it, and a summary.
  void print_table(const Output& output) const;
  /// A result for each module and row of the fleet.
  void print_results(const Output::PrintResult& print) const;
  /// Throws Error if anything is unsupported; `with_example`, it has the first cause too.
  void fail_if_any_cannot_run(bool with_example) const;
};

}  // namespace anysm::cli
