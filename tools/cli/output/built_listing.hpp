#pragma once

#include <vector>

#include "cli/command.hpp"
#include "fleet/fleet_module.hpp"

namespace anysm::cli {

/// For `inspect`: a summary of built files, from the headers of their fatbins. Then each module
/// with its SMs and its kernels, which means unpacking it, if they are few or `all` are wanted.
void list_built_files(const std::vector<fleet::FleetModule>& files, bool all, Output& output);

}  // namespace anysm::cli
