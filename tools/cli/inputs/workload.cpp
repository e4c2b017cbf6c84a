#include "cli/inputs/workload.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cli/inputs/built_files.hpp"
#include "cli/inputs/json_input.hpp"
#include "cli/inputs/manifest.hpp"

namespace anysm::cli {
namespace {

[[noreturn]] void throw_fleet_usage(const std::string& cause, const std::string& fix) {
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, cause, fix);
}

fleet::FleetModule open_module(ManifestModule module) {
  return fleet::open_fleet_module(std::move(module.label), std::move(module.spec), module.lookup);
}

void add_recording(const std::string& folder, std::vector<fleet::FleetModule>& modules) {
  constexpr size_t kShownOfDigest = 8;
  const size_t before = modules.size();
  for (const std::string& file : base::list_folder(folder)) {
    if (base::extension(file) != ".anysm") continue;
    ManifestModule recorded{base::join_path(folder, file), {}};
    recorded.spec.inputs.push_back({recorded.label});
    fleet::FleetModule& module = modules.emplace_back(open_module(std::move(recorded)));
    if (module.unreadable) continue;
    const spec::Summary& summary = module.packages[0]->summary();
    const bool has_one = summary.instantiations.size() == 1;
    module.label =
        base::format("{}{} ({})", summary.name, has_one ? ' ' + summary.instantiations[0] : "",
                     file.substr(0, std::min(file.find('.'), kShownOfDigest)));
  }
  if (modules.size() > before) return;
  throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("the folder '{}' has no recording", folder),
                    "run the program with ANYSM_RECORD set to it, or name the files in it");
}

void add_built_file(const std::string& path, spec::BuildFlags flags,
                    std::vector<fleet::FleetModule>& modules) {
  try {
    for (fleet::FleetModule& module : open_built_file(path, flags))
      modules.push_back(std::move(module));
  } catch (const base::Error& error) {
    modules.push_back({path, {}, error});
  }
}

std::vector<FleetRow> read_fleet(const std::string& path) {
  if (path == "-") return parse_fleet(base::read_standard_input(kLargestFleet), "standard input");
  return parse_fleet(base::read_file(path, kLargestFleet), path);
}

void find_distinct_targets(Workload& workload) {
  const auto identity = [](const arch::Target& target) {
    return std::tuple(arch::canonical_number(target.sm), target.sm.suffix, target.driver);
  };
  std::map<decltype(identity({})), size_t> places;
  for (size_t row = 0; row < workload.rows.size(); ++row) {
    places.try_emplace(identity(workload.rows[row].target), row);
  }
  for (auto& item : places) {
    workload.targets.push_back(workload.rows[item.second].target);
    item.second = workload.targets.size() - 1;
  }
  for (const FleetRow& row : workload.rows) {
    workload.target_of_row.push_back(places.at(identity(row.target)));
  }
}

}  // namespace

void WorkloadArguments::declare(Arguments& arguments) {
  arguments.positionals(
      "INPUT", inputs_,
      "A module's file, a program, library or wheel, a manifest (.json), or a recording");
  arguments.option("--arch", "LIST", arch_, "The GPUs, such as '70;75;8.6', Ampere, all or native");
  arguments.option("--fleet", "CSV", fleet_,
                   "The GPUs and drivers, as nvidia-smi lists them; - for standard input");
  arguments.option("--driver", "VERSION", driver_, "The driver of GPUs that have none given");
  arguments.repeated("--kernel", "NAME", kernels_, "Instantiate a template");
  arguments.option("--lookup", "HOW", lookup_,
                   "How the program asks for those: listed, each, or both (the default)");
  arguments.option("-j,--jobs", "N", jobs_, "Compiles at a time; by default one for each core");
  arguments.option("--timeout", "SECONDS", timeout_, "Stop a compile that takes longer");
  module_.declare(arguments);
}

jit::Settings WorkloadArguments::settings() const {
  jit::Settings chosen = jit::Settings::read();
  if (jobs_ != 0) chosen.jobs = jobs_;
  if (timeout_ != 0) chosen.time_limit_seconds = timeout_;
  chosen.cache_only = false;
  return chosen;
}

Workload WorkloadArguments::read(const jit::Settings& settings) const {
  Workload workload;
  workload.rows = read_rows();
  for (FleetRow& row : workload.rows) {
    if (settings.max_arch) row.target.limit_to(*settings.max_arch);
  }
  find_distinct_targets(workload);
  for (const std::string& input : inputs_) add_modules(input, workload.modules);
  return workload;
}

std::vector<FleetRow> WorkloadArguments::read_rows() const {
  if (arch_.empty() == fleet_.empty()) {
    throw_fleet_usage("give either --arch or --fleet", "as in --arch '75;86' or --fleet gpus.csv");
  }
  const auto driver = driver_.empty() ? std::nullopt : std::optional(arch::parse_driver(driver_));
  std::vector<FleetRow> rows = fleet_.empty() ? parse_sm_list(arch_, driver) : read_fleet(fleet_);
  for (FleetRow& row : rows) {
    // The driver of `native` is only this machine's, and gives way.
    if (row.target.driver && (row.line != 0 || !driver)) continue;
    row.target.driver = driver;
    row.target.driver_name = driver_;
  }
  return rows;
}

void WorkloadArguments::add_modules(const std::string& input,
                                    std::vector<fleet::FleetModule>& modules) const {
  const auto lookup = lookup_named(lookup_);
  if (!lookup) throw_fleet_usage("--lookup cannot be " + lookup_, "use listed, each or both");
  spec::Spec spec = module_.spec({input});
  std::copy_if(kernels_.begin(), kernels_.end(), std::back_inserter(spec.instantiations),
               [](const std::string& name) { return name.find('<') != std::string::npos; });
  const bool is_recording = base::is_folder(input);
  if (is_built_file(input)) {
    if (!spec.options.empty()) {
      throw_fleet_usage(base::format("'{}' is built already, and takes no options", input),
                        "give -D, -I and --option only with source or PTX");
    }
    add_built_file(input, spec.flags, modules);
  } else if (!is_recording && base::extension(input) != ".json") {
    modules.push_back(open_module({input, std::move(spec), *lookup}));
  } else if (!spec.options.empty() || !kernels_.empty() || spec.flags != spec::BuildFlags{} ||
             lookup != fleet::Lookup::both) {
    throw_fleet_usage(base::format("'{}' has its own options and instantiations", input),
                      "give -D, -I, --kernel and the like only with the files of modules");
  } else if (is_recording) {
    add_recording(input, modules);
  } else {
    for (ManifestModule& module : parse_manifest(base::read_file(input, kMaxJsonSize), input)) {
      modules.push_back(open_module(std::move(module)));
    }
  }
}

}  // namespace anysm::cli
