#pragma once

#include <map>
#include <string>

#include "cli/command.hpp"
#include "fleet/fleet_module.hpp"

// What the reports of `check` and `warm` have in common.
namespace anysm::cli {

/// The members of a result that say which GPU it is for.
Json gpu_json(const arch::Target& target);

/// A message with "this SM" for the name of the GPU's own, so that it can stand for several.
std::string for_any_sm(std::string text, arch::Sm sm);

/// "3 native, 1 lowered, 0 fallback, 0 unsupported", from the count of each verdict.
std::string verdict_summary(const std::map<std::string, size_t>& counts);

/// The error that a command ends with: the summary, and one example.
base::Error summary_error(const std::string& summary, const fleet::FleetModule& module,
                          const arch::Target& target, const base::Error& example);

}  // namespace anysm::cli
