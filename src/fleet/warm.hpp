#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "fleet/check.hpp"
#include "jit/pieces.hpp"

// Builds every piece of some modules for the GPUs of other machines, and stores them.
namespace anysm::fleet {

/// What warming one module for one target came to.
struct WarmOutcome {
  enum Status { cached, compiled, skipped, failed };  // each outranks those before it
  static constexpr std::array kNames{"cached", "compiled", "skipped", "failed"};

  Status status = cached;
  std::string compiler{};
  std::optional<base::Error> problem{};  // if skipped or failed

  /// How a node will run what is stored; nothing if the module could not be built.
  std::optional<Finding> finding{};
  std::vector<cache::Key> in_folder{};  // its entries in the writable folder

  /// Makes this the outcome of both.
  void merge(WarmOutcome other);
};

/// Throws Error unless warming has somewhere to store its entries; with `must_be_folder`, a folder.
void require_a_store(const cache::Options& options, bool must_be_folder);

/// One module for one target.
struct WarmJob {
  const FleetModule* module;
  arch::Target target;
  WarmOutcome outcome{};
};

/// Fills the cache on the runtime's workers.
class Warmer {
 public:
  /// Called once for each job, on any thread, but for one job at a time.
  using Finished = std::function<void(const WarmJob&)>;

  /// With `whole`, a module that comes in several cubins is also built as one.
  Warmer(jit::Runtime& runtime, std::vector<WarmJob>& jobs, bool whole, Finished finished);

  /// Sets each job's outcome. Neighbours with the same module and SM run in their order, so that
  /// one with a newer driver finds what was built for an older one.
  void run();

 private:
  /// One part of one job's module.
  struct Step {
    size_t job;
    size_t part;
  };
  struct Pieces;

  bool follows(size_t job) const;
  void start(Step step);
  void build(Step step);
  void build_piece(Step step, Pieces& pieces, const jit::Piece& piece);
  void fail_those_evicted();
  void finish(Step step, WarmOutcome outcome);

  jit::Runtime& runtime_;
  std::vector<WarmJob>& jobs_;
  bool whole_;
  Finished finished_;
  std::mutex mutex_;
  std::vector<size_t> steps_left_;  // by job
  jit::TaskGroup tasks_;
};

}  // namespace anysm::fleet
