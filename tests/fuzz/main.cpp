// One libFuzzer program for every parser. ANYSM_FUZZ_TARGET picks the target, and its seeds are
// written to the folder ANYSM_FUZZ_SEEDS, if that is set.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/hash.hpp"
#include "base/os/files.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "fuzz/target.hpp"

namespace anysm::fuzz {
namespace {

const Target* chosen_target = nullptr;

// A target that refused all of its seeds would find nothing, and so pass.
void write_seeds(const std::string& folder) {
  const Seeds seeds = chosen_target->seeds();
  base::make_folders(folder);
  for (const std::string& seed : seeds) {
    base::write_file(base::join_path(folder, base::hash(seed).hex()), seed);
  }
  const auto is_accepted = [](const std::string& seed) {
    return succeeds([&] { chosen_target->run(seed); });
  };
  require(std::any_of(seeds.begin(), seeds.end(), is_accepted), "some seed is accepted");
}

void choose_target() {
  for (const Target* target : {&kPtx, &kIncludes, &kEntries, &kBundles, &kElf, &kManifests,
                               &kFleets, &kBuiltFiles, &kAuthoring}) {
    if (base::env("ANYSM_FUZZ_TARGET") == target->name) chosen_target = target;
  }
  require(chosen_target != nullptr, "ANYSM_FUZZ_TARGET names a target");
  if (const auto folder = base::env("ANYSM_FUZZ_SEEDS")) write_seeds(*folder);
}

}  // namespace

void require(bool holds, std::string_view property) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", std::string(property).c_str());
  std::abort();
}

Seeds samples(std::initializer_list<const char*> folders, std::string_view extension) {
  Seeds found;
  for (const char* folder : folders) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
      if (file.is_regular_file() && file.path().extension() == extension) {
        found.push_back(base::read_file(file.path()));
      }
    }
  }
  require(!found.empty(), "there are samples");
  return found;
}

}  // namespace anysm::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  anysm::fuzz::choose_target();
  // libFuzzer ends in order on SIGUSR1, so `ulimit -St` can give it a budget of CPU time.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace anysm::fuzz;
  succeeds([&] { chosen_target->run({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
