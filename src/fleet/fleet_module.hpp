#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arch/target.hpp"
#include "base/error.hpp"
#include "fleet/built_file.hpp"
#include "spec/spec.hpp"

// What checking and warming have in common.
namespace anysm::fleet {

/// How a program asks for its instantiations, which decides their keys.
enum class Lookup {
  listed,  // it names them all before it loads the module
  each,    // it names none, and looks each up
  both,
};

/// A module that is to run on other machines, or a built file with all of its modules.
struct FleetModule {
  std::string label;
  /// Its code under each key that a program may ask for.
  std::vector<std::shared_ptr<const spec::Package>> packages{};
  std::optional<base::Error> unreadable{};        // then there is no package
  std::shared_ptr<const BuiltFile> built_file{};  // nor then
  /// So many of the last packages are tuned for some GPU. Another GPU can do without them.
  size_t tuned_count = 0;

  /// Its packages and then its images, which can be worked on side by side. At least one.
  size_t part_count() const;
};

/// Reads the spec's files. Throws Error only for a wrong option (invalid_argument).
FleetModule open_fleet_module(std::string label, spec::Spec spec, Lookup lookup);

/// Throws Error if the driver does not work with the GPU or with anysm.
void require_working_driver(const arch::Target& target);

/// Throws Error for that too, and if the module cannot be read or its CUDA runtime does not work
/// there.
void require_buildable(const FleetModule& module, const arch::Target& target);

}  // namespace anysm::fleet
