#pragma once

#include <map>
#include <string>

#include "cli/command.hpp"
#include "cli/inputs/workload.hpp"

// What the reports of `check` and `warm` have in common.
namespace anysm::cli {

/// The members of a result that say which GPU it is for.
Json gpu_json(const arch::Target& target);

/// The members of a result of `check`.
Json finding_json(const fleet::Finding& finding);

/// Prints a result for each subject and row of the fleet. `members_of` gives the subject's own
/// members for the target of that index.
void print_results(const Workload& workload, const std::vector<std::string>& subjects,
                   const std::function<Json(size_t subject, size_t target)>& members_of,
                   const Output::PrintResult& print);

/// Throws Error if `failure_of` gives one for any subject and target; `with_example`, it has the
/// first cause too.
void fail_if_any_cannot_run(const Workload& workload, const std::vector<std::string>& subjects,
                            const std::function<const base::Error*(size_t, size_t)>& failure_of,
                            bool with_example);

/// A message with other words for the name of the GPU's own SM, so that it can stand for several.
std::string for_any_sm(std::string text, arch::Sm sm, std::string_view instead = "this SM");

/// "3 native, 1 lowered, 0 fallback, 0 unsupported", from the count of each verdict.
std::string verdict_summary(const std::map<std::string, size_t>& counts);

/// The error that a command ends with: the summary, and one example.
base::Error summary_error(const std::string& summary, const std::string& module,
                          const arch::Target& target, const base::Error& example);

}  // namespace anysm::cli
