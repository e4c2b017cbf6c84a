#pragma once

#include <string>
#include <vector>

#include "cli/inputs/built_files.hpp"
#include "fleet/distributions.hpp"

namespace anysm::cli {

/// The distributions of a Python, with what each needs. Their files that have kernels are added to
/// `modules`. Throws Error.
std::vector<fleet::Distribution> read_environment(const std::string& python,
                                                  BuiltFileReader& reader,
                                                  std::vector<fleet::FleetModule>& modules);

}  // namespace anysm::cli
