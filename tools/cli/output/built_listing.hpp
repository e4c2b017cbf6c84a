#pragma once

#include <vector>

#include "cli/command.hpp"
#include "fleet/fleet_module.hpp"

namespace anysm::cli {

/// For `inspect`: each module of built files, with its SMs and its kernels.
void list_built_files(const std::vector<fleet::FleetModule>& files, Output& output);

}  // namespace anysm::cli
