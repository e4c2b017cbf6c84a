#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "arch/target.hpp"

namespace anysm::cli {

inline constexpr size_t kLargestFleet = size_t{64} << 20;

struct FleetRow {
  arch::Target target;
  size_t line = 0;  // in the file; 0 for an item of an SM list
};

/// Reads what `nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv` prints, also
/// when joined from many hosts or saved by a spreadsheet. One row for each GPU, in order, repeats
/// included. Throws Error (bad_input), with `file` and the line, for anything ambiguous.
std::vector<FleetRow> parse_fleet(std::string bytes, std::string_view file);

/// Reads "70;75;80", "7.0 7.5 8.6+PTX", "86-real", "compute_61,sm_90a", PyTorch's names such as
/// "Ampere", and CMake's "all", "all-major" and "native". The first two of those leave out GPUs
/// that `driver` does not support; the last starts this machine's driver. One row for each distinct
/// SM, in order. Throws Error (invalid_argument, or that of the driver).
std::vector<FleetRow> parse_sm_list(std::string_view list,
                                    std::optional<arch::Cuda> driver = std::nullopt);

}  // namespace anysm::cli
