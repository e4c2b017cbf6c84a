#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "cli/commands/inputs.hpp"
#include "cli/inputs/built_files.hpp"
#include "cli/inputs/fleet.hpp"
#include "fleet/distributions.hpp"
#include "jit/settings.hpp"

// What `check` and `warm` work on: modules, and the GPUs of a fleet.
namespace anysm::cli {

struct Workload {
  std::vector<fleet::FleetModule> modules;
  /// With --env, all modules are files of these.
  std::optional<std::vector<fleet::Distribution>> distributions;
  size_t files_without_code = 0;  // programs, libraries and the like that were passed over
  std::vector<FleetRow> rows;
  /// Without the repeats, which differ in names at most. By SM, and then oldest driver first.
  std::vector<arch::Target> targets;
  std::vector<size_t> target_of_row;
};

class WorkloadArguments {
 public:
  void declare(Arguments& arguments);
  /// The environment's, with -j and --timeout.
  jit::Settings settings() const;
  /// Throws Error for wrong usage, and for a fleet, manifest or recording that cannot be read.
  Workload read(const jit::Settings& settings) const;

 private:
  std::vector<FleetRow> read_rows() const;
  std::vector<fleet::FleetModule> modules_of(const std::string& input,
                                             BuiltFileReader& reader) const;
  void refuse_options_for_source(const std::string& input) const;

  std::vector<std::string> inputs_;
  std::string python_;
  std::string arch_;
  std::string fleet_;
  std::string driver_;
  std::vector<std::string> kernels_;
  std::string lookup_ = "both";
  unsigned jobs_ = 0;
  unsigned timeout_ = 0;
  ModuleArguments module_;
};

}  // namespace anysm::cli
