#pragma once

#include <string>
#include <vector>

// What pip and conda have installed for one Python, from their own records. No package is imported.
namespace anysm::cli {

/// A line of a distribution's requirements, such as `cuda-toolkit[cublas]==13.0; extra == "gpu"`.
struct Requirement {
  std::string name;                   // as normal_distribution_name() gives it, like the extras
  std::vector<std::string> extras{};  // of that distribution
  std::string for_extra{};            // if it holds only for this extra of the one that has it
};

struct Installed {
  std::string name;
  std::string version;
  std::vector<std::string> files{};  // that may be libraries, programs or packages of anysm's
  std::vector<Requirement> requirements{};
  bool is_from_conda = false;
};

/// `python` is an interpreter, which is run to ask for its search path, or an environment's folder.
/// Conda's packages come first. Throws Error.
std::vector<Installed> list_installed(const std::string& python);

}  // namespace anysm::cli
