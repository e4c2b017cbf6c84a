#pragma once

#include <vector>

#include "cli/command.hpp"
#include "cli/inputs/workload.hpp"
#include "fleet/check.hpp"

namespace anysm::cli {

/// Prints what `check` found, which is by module and then by target: the fixes, each distinct
/// answer once with the number of GPUs that get it, the reasons, and a summary. Unless `all`, it
/// leaves out what does not fit a screen, and keeps the worst.
void print_check_report(const Workload& workload, const std::vector<fleet::Finding>& findings,
                        bool all, const Output& output);

/// The same for an environment, with a line for each of these distributions. `findings` are by
/// target and then by distribution.
void print_environment_report(const Workload& workload, const std::vector<size_t>& listed,
                              const std::vector<std::vector<fleet::DistributionFinding>>& findings,
                              bool all, const Output& output);

}  // namespace anysm::cli
