#pragma once

#include <string>
#include <vector>

#include "fleet/check.hpp"

// Says which of the distributions in an environment run on a GPU. An environment has gigabytes of
// GPU code, so it goes by the headers of fatbins, and lowers PTX only where the answer depends on
// it.
namespace anysm::fleet {

/// What pip or conda installed under one name.
struct Distribution {
  std::string name;
  std::string version;
  std::vector<size_t> files{};  // those with GPU code, as indices of modules
  std::vector<size_t> needs{};  // other distributions
};

struct DistributionFinding {
  Finding finding;             // of all its files, and of what it needs; it counts no kernels
  std::vector<Finding> files;  // in the order of Distribution::files
  /// The nearest of the distributions that it needs, and that keep it or a part of it from running.
  std::vector<size_t> blocked_by{};
  /// It has only libraries of NVIDIA's that programs can do without.
  bool is_optional = false;
};

/// A finding for each distribution.
std::vector<DistributionFinding> check_distributions(jit::Runtime& runtime, Checker::Nodes nodes,
                                                     const std::vector<FleetModule>& modules,
                                                     const std::vector<Distribution>& distributions,
                                                     const arch::Target& target,
                                                     const CheckProgress& progress);

}  // namespace anysm::fleet
