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

// The hooks cannot load kernel by kernel for the runtime of CUDA 11, nor with its drivers.
bool loads_whole(const WarmJob& job) {
  const auto& file = job.module->built_file;
  return (file && file->runtime_major == 11) ||
         job.target.driver.value_or(arch::Cuda{12}).major < 12;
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

struct Warmer::Batches {
  Batches(jit::Runtime& runtime, std::shared_ptr<const spec::Package> package,
          const arch::Target& target)
      : build(runtime, std::move(package), target, jit::Purpose::warm) {}

  jit::CachedBuild build;
  WarmOutcome outcome;  // under the warmer's mutex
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
  std::shared_ptr<const spec::Package> package;
  if (const auto& file = job.module->built_file) {
    if (const auto finding = finding_without_build(*file, step.part, job.target)) {
      return finish(step, {finding->obstacle ? WarmOutcome::failed : WarmOutcome::cached,
                           {},
                           finding->obstacle,
                           finding});
    }
    package = spec::image_package(file->image_for(step.part, job.target), file->flags);
  } else {
    package = job.module->packages[step.part];
  }
  const auto batches = std::make_shared<Batches>(runtime_, package, job.target);
  jit::CachedBuild& build = batches->build;
  try {
    Finding finding = Finding::of(build.find_or_build(), job.target);
    if (const auto& file = job.module->built_file) {
      finding.apply_to_file(*file, file->image_for(step.part, job.target), build.find_or_build(),
                            job.target);
    }
    batches->outcome = outcome_of(build.trace(), build.key());
    batches->outcome.finding = finding;
    if (finding.obstacle) batches->outcome.merge({WarmOutcome::failed, {}, finding.obstacle});
  } catch (const base::Error& error) {
    return finish(step, outcome_of(error, build));
  }
  std::vector<compile::Groups> all = build.find_or_build().batches();
  if (build.find_or_build().split && package->summary().flags.is_image) {
    compile::Groups resident = jit::resident_groups(build.find_or_build());
    if (resident.empty()) {
      batches->outcome.merge(build_whole(spec::empty_package(), job.target));
    } else {
      all.push_back(std::move(resident));
    }
  }
  const spec::BuildFlags& flags = package->summary().flags;
  const bool wants_whole = whole_ || (flags.is_image && (flags.always_link || loads_whole(job)));
  if (wants_whole && build.find_or_build().split && all.size() > 1) {
    all.push_back(build.find_or_build().all_groups());
  }
  if (whole_ && build.find_or_build().binaries.size() > 1)
    batches->outcome.merge(build_whole(jit::always_linked(*package), job.target));
  batches->left = all.size();
  for (size_t i = 1; i < all.size(); ++i) {
    tasks_.run(
        [this, step, batches, groups = std::move(all[i])] { build_batch(step, *batches, groups); });
  }
  build_batch(step, *batches, all.at(0));
}

void Warmer::build_batch(Step step, Batches& batches, const compile::Groups& groups) {
  WarmOutcome outcome;
  try {
    outcome = outcome_of(*batches.build.find_or_build(groups), batches.build);
  } catch (const base::Error& error) {
    outcome = outcome_of(error, batches.build);
  }
  {
    const std::lock_guard lock(mutex_);
    batches.outcome.merge(std::move(outcome));
  }
  if (--batches.left == 0) finish(step, std::move(batches.outcome));
}

WarmOutcome Warmer::build_whole(std::shared_ptr<const spec::Package> package,
                                const arch::Target& target) {
  jit::CachedBuild build(runtime_, std::move(package), target, jit::Purpose::warm);
  try {
    return outcome_of(*build.find_or_build({0}), build);
  } catch (const base::Error& error) {
    return outcome_of(error, build);
  }
}

void Warmer::finish(Step step, WarmOutcome outcome) {
  if (follows(step.job + 1)) start({step.job + 1, step.part});
  const std::lock_guard lock(mutex_);
  jobs_[step.job].outcome.merge(std::move(outcome));
  if (--steps_left_[step.job] == 0) finished_(jobs_[step.job]);
}

}  // namespace anysm::fleet
