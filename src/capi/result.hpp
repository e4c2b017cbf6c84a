#pragma once

#include <string>
#include <vector>

#include "fleet/check.hpp"

struct anysm_result {
  /// Takes the module's tables of kernels and variables.
  anysm_result(anysm::fleet::Finding found, anysm::fleet::Contents held, std::string bytes = {});

  anysm::fleet::Finding finding;
  anysm::fleet::Contents contents;
  std::string code;
  std::vector<std::vector<std::string>> parameter_types;  // by kernel
};
