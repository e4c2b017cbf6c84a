#include "fleet/warm.hpp"

#include <algorithm>
#include <atomic>

#include "base/strings.hpp"
#include "jit/image_route.hpp"
#include "jit/one_cubin.hpp"
#include "spec/image_package.hpp"

namespace anysm::fleet {
namespace {

WarmOutcome outcome_of(const jit::Trace& trace, const cache::Key& key) {
  if (const auto& failure = trace.failure) {
    return {WarmOutcome::failed,
            {},
            base::Error(failure->code(), "nothing is stored\n" + failure->cause(), failure->fix())};
  }
  if (trace.stored) {
    WarmOutcome outcome{trace.compiled() ? WarmOutcome::compiled : WarmOutcome::cached};
    if (trace.in_folder) outcome.in_folder.push_back(key);
    return outcome;
  }
  return {WarmOutcome::failed,
          {},
          base::Error(ANYSM_ERROR_IO, "it was built, but could not be stored; a warning says why",
                      "check ANYSM_CACHE_DIR, its free space and its cap, and the remote store")};
}

// Whether to install a compiler would mend it.
WarmOutcome outcome_of(const base::Error& error, jit::CachedBuild& build) {
  const compile::BuildContext context = build.new_context();
  const bool one_could_be_added = context.candidates(cuda::ToolKind::ptxas).empty() &&
                                  context.target.driver.value_or(arch::Cuda{11}).major >= 11;
  const bool lacks_compiler = error.code() == ANYSM_ERROR_NO_COMPILER ||
                              error.code() == ANYSM_ERROR_COMPILER_TOO_NEW ||
                              (error.code() == ANYSM_ERROR_COMPILER_TOO_OLD && one_could_be_added);
  if (!lacks_compiler) return {WarmOutcome::failed, {}, error.without_heading()};
  const base::Error lack = error.without_heading();
  return {WarmOutcome::skipped,
          {},
          base::Error(lack.code(), "nothing is stored\n" + lack.cause(), lack.fix())};
}

WarmOutcome outcome_of(const jit::CachedBinary& cached, jit::CachedBuild& build) {
  WarmOutcome outcome = outcome_of(cached.trace, cached.key);
  if (cached.binary->kind == compile::Binary::Kind::cubin) {
    outcome.compiler = cached.binary->compiler.text();
    return outcome;
  }
  const compile::BuildContext context = build.new_context();
  const base::Error lack = context.lack_of(cuda::ToolKind::ptxas);
  outcome.merge(
      {WarmOutcome::skipped,
       {},
       base::Error(
           lack.code(),
           "PTX is stored in place of a cubin, for the node's driver to compile\n" + lack.cause(),
           lack.fix())});
  return outcome;
}

WarmOutcome outcome_of(const Finding& finding) {
  return {
      finding.obstacle ? WarmOutcome::failed : WarmOutcome::cached, {}, finding.obstacle, finding};
}

}  // namespace

void WarmOutcome::merge(WarmOutcome other) {
  if (other.status > status) {
    status = other.status;
    problem = std::move(other.problem);
  }
  if (!other.compiler.empty()) compiler = std::move(other.compiler);
  if (other.finding && (!finding || other.finding->is_worse_than(*finding))) {
    finding = std::move(other.finding);
  }
  in_folder.insert(in_folder.end(), other.in_folder.begin(), other.in_folder.end());
}

void require_a_store(const cache::Options& options, bool must_be_folder) {
  if (!options.writable_folder().empty()) return;
  if (!must_be_folder && options.remote.write && !options.remote.url.empty()) return;
  throw base::Error(ANYSM_ERROR_IO, "there is no cache folder to fill",
                    "set ANYSM_CACHE_DIR to a folder, or ANYSM_REMOTE and ANYSM_REMOTE_WRITE=1");
}

// Those of one step. All but the counter is under the warmer's mutex.
struct Warmer::Pieces {
  std::shared_ptr<jit::CachedBuild> build;
  std::optional<cuda::Image> image{};  // of a built file
  WarmOutcome outcome{};
  Binaries binaries{};
  std::atomic<size_t> left = 0;
};

Warmer::Warmer(jit::Runtime& runtime, std::vector<WarmJob>& jobs, bool whole, Finished finished)
    : runtime_(runtime),
      jobs_(jobs),
      whole_(whole),
      finished_(std::move(finished)),
      tasks_(runtime.workers) {
  for (const WarmJob& job : jobs) {
    steps_left_.push_back(job.module->part_count());
  }
}

void Warmer::run() {
  for (size_t job = 0; job < jobs_.size(); ++job) {
    const size_t parts = follows(job) ? 0 : steps_left_[job];
    for (size_t part = 0; part < parts; ++part) start({job, part});
  }
  tasks_.wait();
  fail_those_evicted();
}

void Warmer::fail_those_evicted() {
  const uint64_t cap = runtime_.settings.cache.max_size;
  const base::Error evicted(
      ANYSM_ERROR_LIMIT,
      base::format("its entries were stored, but have been evicted: the cache may hold only {}",
                   cache::format_size(cap)),
      "raise ANYSM_CACHE_MAX_SIZE, or set it to 0 for no cap, and warm again");
  for (WarmJob& job : jobs_) {
    const auto is_held = [&](const cache::Key& key) { return runtime_.cache.holds(key); };
    if (std::all_of(job.outcome.in_folder.begin(), job.outcome.in_folder.end(), is_held)) continue;
    job.outcome.merge({WarmOutcome::failed, {}, evicted});
  }
}

bool Warmer::follows(size_t job) const {
  return job > 0 && job < jobs_.size() && jobs_[job].module == jobs_[job - 1].module &&
         jobs_[job].target.sm == jobs_[job - 1].target.sm;
}

void Warmer::start(Step step) {
  tasks_.run([this, step] {
    try {
      build(step);
    } catch (const base::Error& error) {
      finish(step, {WarmOutcome::failed, {}, error});
    }
  });
}

void Warmer::build(Step step) {
  const WarmJob& job = jobs_[step.job];
  require_buildable(*job.module, job.target);
  const FleetModule& module = *job.module;
  const auto pieces = std::make_shared<Pieces>();
  if (step.part >= module.packages.size()) {
    const size_t index = step.part - module.packages.size();
    if (auto finding = finding_without_build(*module.built_file, index, job.target, false)) {
      finding->excuse_if_for_other_gpus(*module.built_file, index, job.target);
      return finish(step, outcome_of(*finding));
    }
    pieces->image = module.built_file->image_for(index, job.target);
  }
  const auto build = pieces->build = std::make_shared<jit::CachedBuild>(
      runtime_,
      pieces->image ? spec::image_package(*pieces->image, module.built_file->contents().flags)
                    : module.packages[step.part],
      job.target, jit::Purpose::warm);
  try {
    build->find_or_build();
  } catch (const base::Error& error) {
    const bool is_optional =
        !pieces->image && step.part + module.tuned_count >= module.packages.size();
    return finish(step, is_optional && compile::is_rejection(error) ? WarmOutcome()
                                                                    : outcome_of(error, *build));
  }
  pieces->outcome = outcome_of(build->trace(), build->key());

  std::vector<jit::Piece> all = jit::all_pieces(
      build, whole_ || (module.built_file && module.built_file->contents().runtime_major == 11));
  if (whole_ && build->module().binaries.size() > 1)
    all.push_back({build->sibling(jit::always_linked(build->package())), {0}});
  pieces->left = all.size();
  for (size_t i = 1; i < all.size(); ++i) {
    tasks_.run(
        [this, step, pieces, piece = std::move(all[i])] { build_piece(step, *pieces, piece); });
  }
  build_piece(step, *pieces, all.at(0));
}

void Warmer::build_piece(Step step, Pieces& pieces, const jit::Piece& piece) {
  std::shared_ptr<const jit::CachedBinary> binary;
  WarmOutcome outcome;
  try {
    binary = piece.build->find_or_build(piece.groups);
    outcome = outcome_of(*binary, *piece.build);
  } catch (const base::Error& error) {
    outcome = outcome_of(error, *piece.build);
  }
  {
    const std::lock_guard lock(mutex_);
    pieces.outcome.merge(std::move(outcome));
    if (binary && piece.build == pieces.build) pieces.binaries.push_back(std::move(binary));
  }
  if (--pieces.left != 0) return;

  const WarmJob& job = jobs_[step.job];
  const compile::BuiltModule built = with_outcomes(pieces.build->module(), pieces.binaries);
  Finding finding = Finding::of(built, job.target);
  if (pieces.image) {
    const BuiltFile& file = *job.module->built_file;
    finding.apply_to_file(file, *pieces.image, built, job.target);
    finding.excuse_if_for_other_gpus(file, step.part - job.module->packages.size(), job.target);
  }
  pieces.outcome.merge(outcome_of(finding));
  finish(step, std::move(pieces.outcome));
}

void Warmer::finish(Step step, WarmOutcome outcome) {
  if (follows(step.job + 1)) start({step.job + 1, step.part});
  const std::lock_guard lock(mutex_);
  jobs_[step.job].outcome.merge(std::move(outcome));
  if (--steps_left_[step.job] == 0) finished_(jobs_[step.job]);
}

}  // namespace anysm::fleet
