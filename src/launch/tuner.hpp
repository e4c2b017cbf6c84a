#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "launch/module.hpp"
#include "launch/trial.hpp"

// Chooses values for a kernel's defines on the current GPU: a stored choice if there is one, and
// otherwise by measuring, if the author has asked for that. docs/tuning.md has the rules.
namespace anysm::launch {

struct Tunable {
  std::string name;
  std::vector<std::string> values;
};

/// For each tunable, the index of its value.
using Candidate = std::vector<size_t>;

/// Of one trial. It is on the GPU, unless it has bytes.
struct TrialOutput {
  Buffer buffer;
  std::string bytes{};
};

struct TuningRequest {
  spec::Spec spec;
  std::string kernel{};
  std::vector<Tunable> space{};
  std::string size{};
  std::string file{};
  double tolerance = 0;
  bool again = false;
  std::vector<Buffer> declared{};  // as Trial takes them

  /// Each door has its own kind of module.
  std::function<std::shared_ptr<Module>(const spec::Spec&, std::shared_ptr<Trial>)> load{};
  std::function<bool(const Candidate&)> allows{};
  /// Launches once. If it is empty, nothing is measured.
  std::function<std::vector<TrialOutput>(const std::shared_ptr<Module>&, const Candidate&)> run{};

  /// The spec with this candidate's values.
  spec::Spec spec_for(const Candidate& candidate) const;
  spec::Defines defines_of(const Candidate& candidate) const;
};

struct TuningResult {
  Candidate chosen;
  const char* origin = "";  // "measured", "stored", "nearest" or "default"
};

TuningResult tune(jit::Runtime& runtime, const TuningRequest& request);

}  // namespace anysm::launch
