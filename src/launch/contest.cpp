#include "launch/contest.hpp"

#include <algorithm>
#include <limits>
#include <list>
#include <thread>

#include "base/strings.hpp"
#include "launch/agreement.hpp"

namespace anysm::launch {
namespace {

constexpr int kRepeats = 5;
constexpr int kFinalRepeats = 15;
constexpr size_t kFinalists = 4;
constexpr double kContending = 1.1;  // times the best so far

struct Entrant {
  Candidate candidate;
  std::shared_ptr<Module> module;
  double seconds = 0;
};

class Contest {
 public:
  Contest(jit::Runtime& runtime, const TuningRequest& request, const load::ActiveContext& context)
      : runtime_(runtime),
        request_(request),
        trial_(std::make_shared<Trial>(context, request.declared)) {}

  ContestResult hold(const std::vector<Candidate>& candidates) {
    const size_t window = 2 * size_t{runtime_.settings.job_count()} + 2;
    std::list<Entrant> building;
    for (auto next = candidates.begin(); next != candidates.end() || !building.empty();) {
      // The first trial tells which instantiation of a template the others must build.
      while (next != candidates.end() && building.size() < (names_.empty() ? 1 : window))
        building.push_back(enter(*next++));
      const auto ready = wait_for_one(building);
      judge(std::move(*ready));
      building.erase(ready);
    }
    if (finalists_.empty())
      throw first_failure_.value().under(
          base::format("no candidate for '{}' builds and launches", request_.kernel));
    for (Entrant& finalist : finalists_) {
      if (finalists_.size() > 1 && run(finalist, kFinalRepeats)) trial_->restore();
    }
    return {std::ranges::min(finalists_, {}, &Entrant::seconds).candidate, reference_};
  }

 private:
  Entrant enter(const Candidate& candidate) {
    Entrant entrant{candidate, request_.load(request_.spec_for(candidate), trial_)};
    if (names_.empty() && !entrant.module->lacks_template_arguments(request_.kernel))
      names_ = {request_.kernel};
    entrant.module->prebuild(names_);
    return entrant;
  }

  // They keep their order until one has given the reference.
  std::list<Entrant>::iterator wait_for_one(std::list<Entrant>& building) const {
    const base::Deadline deadline;
    while (true) {
      if (deadline.has_come()) throw deadline.error("tuning");
      const auto end = finalists_.empty() ? std::next(building.begin()) : building.end();
      const auto ready = std::find_if(building.begin(), end,
                                      [](const Entrant& one) { return one.module->ready(); });
      if (ready != end) return ready;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  std::string title(const Entrant& entrant) const {
    return base::format("'{}' with {}", request_.kernel,
                        base::join(request_.defines_of(entrant.candidate), " "));
  }

  void drop(const Entrant& entrant, const base::Error& error) {
    if (!first_failure_) first_failure_ = error;
    runtime_.log.info(base::format("tuning drops {}: {}", title(entrant), error.cause()));
  }

  bool has_built(const Entrant& entrant) {
    try {
      entrant.module->wait();
      return true;
    } catch (const base::Error& error) {
      if (!compile::is_rejection(error) && error.code() != ANYSM_ERROR_TIMEOUT) throw;
      drop(entrant, error);
      return false;
    }
  }

  // Its outputs, after which the data must be restored; or nothing if it is dropped.
  std::optional<std::vector<TrialOutput>> run(Entrant& entrant, int repeats) {
    std::vector<TrialOutput> outputs;
    std::exception_ptr failure;
    trial_->begin(best_seconds(), repeats);
    try {
      outputs = request_.run(entrant.module, entrant.candidate);
    } catch (...) {
      failure = std::current_exception();
    }
    const Trial::Outcome& outcome = trial_->finish();
    if (outcome.fault) {
      throw base::Error(
          ANYSM_ERROR_LAUNCH,
          base::format("the trial of {} faulted, and has spoiled the GPU's context\n{}",
                       title(entrant), base::indent(outcome.fault->cause(), "  ")),
          "leave those values out, or correct the kernel for them; compute-sanitizer finds the "
          "line");
    }
    if (!failure && outcome.launches > 0) {
      entrant.seconds = outcome.seconds;
      return outputs;
    }
    trial_->restore();
    if (outcome.misfit) {
      drop(entrant, *outcome.misfit);
      return std::nullopt;
    }
    // The host's error may be that a kernel which it looked up did not build.
    entrant.module->prebuild(entrant.module->names_looked_up());
    if (!has_built(entrant)) return std::nullopt;
    if (failure) std::rethrow_exception(failure);
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                      base::format("the trial of {} launched nothing", title(entrant)),
                      "launch the kernel that the function is given");
  }

  void judge(Entrant entrant) {
    if (!has_built(entrant)) return;
    std::optional<std::vector<TrialOutput>> outputs = run(entrant, kRepeats);
    if (!outputs) return;
    runtime_.log.info(
        base::format("tuning: {} takes {:.4f} ms", title(entrant), entrant.seconds * 1e3));
    // Reading outputs costs more than timing, so those of a loser are not read.
    const bool contends = entrant.seconds <= kContending * best_seconds();
    bool is_telling = true;
    try {
      for (TrialOutput& output : *outputs) {
        if (contends && output.bytes.empty()) output.bytes = trial_->download(output.buffer);
      }
      is_telling = !finalists_.empty() || (!outputs->empty() && trial_->has_changed_data());
    } catch (const base::Error&) {
      trial_->restore();
      throw;
    }
    trial_->restore();
    if (!is_telling) {
      throw base::Error(
          ANYSM_ERROR_INVALID_ARGUMENT,
          base::format(
              "the trial of {} {}, so a wrong candidate could not be told from a right one",
              title(entrant), outputs->empty() ? "has no outputs" : "changed no data"),
          "name the outputs, and clear them and fill the inputs before you tune");
    }
    if (finalists_.empty()) {
      reference_ = entrant.candidate;
      expected_ = std::move(*outputs);
      names_ = entrant.module->names_looked_up();
    } else if (!contends || !agrees(entrant, *outputs)) {
      return;
    }
    finalists_.insert(std::ranges::upper_bound(finalists_, entrant.seconds, {}, &Entrant::seconds),
                      entrant);
    while (finalists_.size() > kFinalists ||
           finalists_.back().seconds > kContending * best_seconds())
      finalists_.pop_back();
  }

  bool agrees(const Entrant& entrant, const std::vector<TrialOutput>& outputs) {
    const auto same = [&](const TrialOutput& wanted, const TrialOutput& got) {
      return outputs_agree(wanted.bytes, got.bytes, wanted.buffer.element, request_.tolerance);
    };
    if (std::ranges::equal(expected_, outputs, same)) return true;
    const std::string text =
        base::format("tuning drops {}: its outputs differ from those with {}", title(entrant),
                     base::join(request_.defines_of(reference_), " "));
    has_warned_ ? runtime_.log.info(text) : runtime_.log.warn(text);
    has_warned_ = true;
    return false;
  }

  double best_seconds() const {
    return finalists_.empty() ? std::numeric_limits<double>::infinity() : finalists_[0].seconds;
  }

  jit::Runtime& runtime_;
  const TuningRequest& request_;
  std::shared_ptr<Trial> trial_;
  std::vector<std::string> names_;  // of the kernels that a trial needs
  Candidate reference_;
  std::vector<TrialOutput> expected_;
  std::vector<Entrant> finalists_;  // the fastest first
  std::optional<base::Error> first_failure_;
  bool has_warned_ = false;
};

}  // namespace

ContestResult hold_contest(jit::Runtime& runtime, const TuningRequest& request,
                           const std::vector<Candidate>& candidates,
                           const load::ActiveContext& context) {
  return Contest(runtime, request, context).hold(candidates);
}

}  // namespace anysm::launch
