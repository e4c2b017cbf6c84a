// What only the tool reads: manifests, fleets and lists of SMs.
#include "cli/inputs/fleet.hpp"
#include "cli/inputs/manifest.hpp"
#include "fuzz/target.hpp"

namespace anysm::fuzz {
namespace {

void run_manifests(std::string_view input) {
  const auto modules = cli::parse_manifest(std::string(input), "folder/kernels.json");
  require(modules.size() <= cli::kMaxCombinations, "the modules keep to their limit");
}

Seeds manifest_seeds() {
  Seeds seeds = samples({"cache/example"}, ".json");
  seeds.push_back(R"({"version": 1, /* all keys */ "modules": {"name": "m", "files": ["a.cu"],
    "include_dirs": ["i"], "defines": {"A": [true, false, "x"], "B": -1}, "lookup": "each",
    "options": [["--use_fast_math", "-Xptxas=-O1"], ["-I", "j"]], "instantiate": ["f<int, 2>"],
    "lowering": false, "assume_safe": true, "lto": true}})");
  return seeds;
}

void run_fleets(std::string_view input) {
  succeeds([&] { cli::parse_sm_list(input); });
  succeeds([&] { arch::parse_sm_range(input); });
  for (const cli::FleetRow& row : cli::parse_fleet(std::string(input), "fleet.csv")) {
    require(row.target.sm.number > 0 && row.line > 0, "a row has an SM and a line");
  }
}

Seeds fleet_seeds() {
  Seeds seeds = samples({"cache/example", "tests/cases"}, ".csv");
  seeds.insert(seeds.end(), {"7.0 7.5 8.6+PTX", "86-real;compute_61,sm_90a", "50-61",
                             "sep=;\r\nname;compute_cap;driver_version\r\n\"T4\";7,5;535.183\r\n"});
  return seeds;
}

}  // namespace

const Target kManifests{"manifests", run_manifests, manifest_seeds};
const Target kFleets{"fleets", run_fleets, fleet_seeds};

}  // namespace anysm::fuzz
