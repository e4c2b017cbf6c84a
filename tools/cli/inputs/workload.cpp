#include "cli/inputs/workload.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/os/files.hpp"
#include "base/os/threads.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cli/inputs/environment.hpp"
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

std::vector<FleetRow> rows_of_this_machine() {
  try {
    return parse_sm_list("native");
  } catch (const base::Error& error) {
    throw_fleet_usage("no GPU is named, and this machine's cannot be asked:\n" +
                          base::indent(error.cause(), "  "),
                      "name some, as in --arch '75;86' or --fleet gpus.csv");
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
  arguments.positionals("INPUT", inputs_,
                        "A module's file; a program, library, wheel or conda package; a manifest "
                        "(.json); or a folder",
                        Need::optional);
  arguments.option("--env", "PYTHON", python_, "Take all that is installed for this interpreter");
  arguments.option("--arch", "LIST", arch_,
                   "The GPUs, such as '70;75;8.6', Ampere or all; by default this machine's");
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
  if (inputs_.empty() == python_.empty()) {
    throw_fleet_usage(inputs_.empty() ? "no input is named" : "--env takes no other input",
                      "name files or folders, or else an interpreter with --env");
  }
  Workload workload;
  workload.rows = read_rows();
  for (FleetRow& row : workload.rows) {
    if (settings.max_arch) row.target.limit_to(*settings.max_arch);
  }
  find_distinct_targets(workload);
  BuiltFileReader reader(settings.job_count(), module_.spec({}).flags);
  if (!python_.empty()) {
    refuse_options_for_source(python_);
    workload.distributions = read_environment(python_, reader, workload.modules);
  }
  std::vector<std::vector<fleet::FleetModule>> each(inputs_.size());
  base::share_out(inputs_.size(), reader.threads(),
                  [&](size_t input) { each[input] = modules_of(inputs_[input], reader); });
  for (auto& modules : each) std::ranges::move(modules, std::back_inserter(workload.modules));
  workload.files_without_code = reader.files_without_code();
  return workload;
}

std::vector<FleetRow> WorkloadArguments::read_rows() const {
  if (!arch_.empty() && !fleet_.empty()) {
    throw_fleet_usage("give either --arch or --fleet", "as in --arch '75;86' or --fleet gpus.csv");
  }
  const auto driver = driver_.empty() ? std::nullopt : std::optional(arch::parse_driver(driver_));
  std::vector<FleetRow> rows = !fleet_.empty()  ? read_fleet(fleet_)
                               : !arch_.empty() ? parse_sm_list(arch_, driver)
                                                : rows_of_this_machine();
  for (FleetRow& row : rows) {
    // The driver of `native` is only this machine's, and gives way.
    if (row.target.driver && (row.line != 0 || !driver)) continue;
    row.target.driver = driver;
    row.target.driver_name = driver_;
  }
  return rows;
}

void WorkloadArguments::refuse_options_for_source(const std::string& input) const {
  if (module_.spec({}).options.empty()) return;
  throw_fleet_usage(base::format("'{}' is built already, and takes no options", input),
                    "give -D, -I and --option only with source or PTX");
}

std::vector<fleet::FleetModule> WorkloadArguments::modules_of(const std::string& input,
                                                              BuiltFileReader& reader) const {
  const auto lookup = lookup_named(lookup_);
  if (!lookup) throw_fleet_usage("--lookup cannot be " + lookup_, "use listed, each or both");
  spec::Spec spec = module_.spec({input});
  std::copy_if(kernels_.begin(), kernels_.end(), std::back_inserter(spec.instantiations),
               [](const std::string& name) { return name.find('<') != std::string::npos; });
  if (is_built_file(input)) {
    refuse_options_for_source(input);
    return reader.read_file(input);
  }
  const bool is_folder = base::is_folder(input);
  if (!is_folder && base::extension(input) != ".json")
    return {open_module({input, std::move(spec), *lookup})};

  std::vector<fleet::FleetModule> modules;
  if (is_folder) modules = reader.read_folder(input);
  const bool takes_flags = std::ranges::any_of(modules, [](const fleet::FleetModule& module) {
    return module.built_file || base::extension(module.label) == ".ptx";
  });
  if (!spec.options.empty() || !kernels_.empty() || lookup != fleet::Lookup::both ||
      (spec.flags != spec::BuildFlags{} && !takes_flags)) {
    throw_fleet_usage(base::format("'{}' has its own options and instantiations", input),
                      "give -D, -I, --kernel and the like only with the files of modules");
  }
  if (!is_folder) {
    for (ManifestModule& module : parse_manifest(base::read_file(input, kMaxJsonSize), input))
      modules.push_back(open_module(std::move(module)));
  } else if (modules.empty() && reader.files_without_code() == 0) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      base::format("the folder '{}' has no recording and no built file", input),
                      "run the program with ANYSM_RECORD set to it, or name the source in it");
  }
  return modules;
}

}  // namespace anysm::cli
