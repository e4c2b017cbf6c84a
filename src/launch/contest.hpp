#pragma once

#include "launch/tuner.hpp"

// The tuner's measuring: it builds candidates on the workers, and meanwhile times those that are
// ready.
namespace anysm::launch {

struct ContestResult {
  Candidate fastest;
  Candidate reference;  // the first that ran
};

/// There must be a candidate. Throws Error if none runs, or if one faults.
ContestResult hold_contest(jit::Runtime& runtime, const TuningRequest& request,
                           const std::vector<Candidate>& candidates,
                           const load::ActiveContext& context);

}  // namespace anysm::launch
