#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "base/strings.hpp"
#include "cache/upkeep.hpp"
#include "cli/inputs/built_files.hpp"
#include "cli/output/notes.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/results.hpp"
#include "cli/output/table.hpp"
#include "fleet/warm.hpp"

namespace anysm::cli {
namespace {

struct Shard {
  uint64_t index = 0;
  uint64_t count = 1;
};

Shard parse_shard(std::string_view text) {
  const size_t slash = std::min(text.find('/'), text.size());
  const auto index = base::parse_unsigned(text.substr(0, slash));
  const auto count = base::parse_unsigned(text.substr(std::min(slash + 1, text.size())));
  if (index && count && *count > 0 && *index <= *count) return {*index % *count, *count};
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, base::format("--shard cannot be '{}'", text),
                    "write it like 0/4, and run 0/4 to 3/4");
}

// The pairs of module and SM are dealt out in turn, sorted, so that the order of the inputs and of
// the fleet's rows does not matter. An SM's drivers stay together, since they share entries.
std::vector<fleet::WarmJob> jobs_of(const Workload& workload, Shard shard) {
  const auto pair_of = [](const fleet::FleetModule& module, const arch::Target& target) {
    return std::tuple(module.label, arch::canonical_number(target.sm), target.sm.suffix);
  };
  std::map<decltype(pair_of({}, {})), uint64_t> turns;
  std::vector<fleet::WarmJob> jobs;
  for (const fleet::FleetModule& module : workload.modules) {
    for (const arch::Target& target : workload.targets) {
      turns[pair_of(module, target)] = 0;
      jobs.push_back({&module, target});
    }
  }
  uint64_t next = 0;
  for (auto& item : turns) item.second = next++ % shard.count;
  std::erase_if(jobs, [&](const fleet::WarmJob& job) {
    return turns.at(pair_of(*job.module, job.target)) != shard.index;
  });
  return jobs;
}

// Most files of an environment have machine code for the GPU or nothing that could be built, and
// `check` tells which.
bool has_nothing_to_build(const fleet::WarmJob& job) {
  const std::optional<fleet::Finding> finding =
      fleet::finding_from_headers(*job.module, job.target);
  if (!finding || job.module->unreadable) return false;
  return finding->obstacle || !job.module->built_file->can_be_fitted() ||
         (!finding->needs_driver && !job.target.ceiling);
}

const char* verdict_of(const fleet::WarmOutcome& outcome) {
  return outcome.finding ? outcome.finding->verdict_name() : "unsupported";
}

// What the reader should know of a job: its problem, or why it does not run as written.
std::string remark_on(const fleet::WarmJob& job) {
  if (job.outcome.problem) return job.outcome.problem->what();
  const auto& finding = job.outcome.finding;
  if (finding && finding->partly_lacks) return finding->partly_lacks->cause();
  return finding && finding->verdict != compile::Verdict::native ? finding->reason : "";
}

Json warm_result(const fleet::WarmJob& job) {
  Json result{{"module", job.module->label}};
  result.update(gpu_json(job.target));
  result["status"] = fleet::WarmOutcome::kNames.at(job.outcome.status);
  result["verdict"] = verdict_of(job.outcome);
  if (const auto& finding = job.outcome.finding)
    result["reason"] = finding->partly_lacks ? finding->partly_lacks->cause() : finding->reason;
  result["compiler"] = job.outcome.compiler;
  if (const auto& problem = job.outcome.problem) {
    result["code"] = base::status_name(problem->code());
    result["reason"] = problem->cause();
    result["fix"] = problem->fix();
  }
  return result;
}

// Eviction stops at nine tenths of the cap, so a folder that is much emptier has lost nothing.
void warn_if_nearly_full(const cache::Options& options, base::Log& log) {
  const std::string folder = options.writable_folder();
  if (options.max_size == 0 || !base::is_folder(folder)) return;
  if (cache::stats(folder).space < options.max_size / 4 * 3) return;
  log.warn(
      base::format("the cache is near its cap of {}, so warmed entries may soon be evicted\n  fix: "
                   "raise ANYSM_CACHE_MAX_SIZE",
                   cache::format_size(options.max_size)));
}

std::string progress_line(const fleet::WarmJob& job) {
  const std::string& compiler = job.outcome.compiler;
  return base::format("{} {} for {}: {}{}{}", fleet::WarmOutcome::kNames.at(job.outcome.status),
                      job.module->label, job.target.describe(), verdict_of(job.outcome),
                      compiler.empty() ? "" : ", ", compiler);
}

class Warm : public Command {
  void declare(Arguments& arguments) override {
    workload_.declare(arguments);
    arguments.option("--shard", "I/N", shard_,
                     "Do one of N parts of the work. I starts at 0; N/N is the same as 0/N");
    arguments.flag("--strict", strict_, "Fail if a target is skipped");
    arguments.flag("--share", share_, "Then let every user read the cache folder");
    arguments.flag("--whole", whole_, "Also build each module as one cubin, for `anysm compile`");
    arguments.describe(
        "Builds each module for each distinct GPU and driver, under the keys that programs use.\n"
        "It needs no GPU, goes on after a failure, and builds nothing that is cached already.");
    arguments.example("anysm warm kernels.ptx --arch '75;86;90' -j 8");
    arguments.example("anysm warm --env .venv/bin/python");
    arguments.example("anysm warm recording/ --fleet gpus.csv --shard 0/4 --timeout 300");
  }

  void run(Output& output) override {
    const Shard shard = parse_shard(shard_);
    jit::Runtime runtime(workload_.settings());
    const cache::Options& options = runtime.settings.cache;
    Workload workload = workload_.read(runtime.settings);
    std::ranges::for_each(workload.modules, add_image_of_fatbin);
    fleet::require_a_store(options, share_);
    std::vector<fleet::WarmJob> jobs = jobs_of(workload, shard);
    if (workload.distributions) std::erase_if(jobs, has_nothing_to_build);
    {
      Progress progress(output, jobs.size(), Progress::Lines::one_for_each_item);
      fleet::Warmer(runtime, jobs, whole_, [&](const fleet::WarmJob& job) {
        progress.advance(progress_line(job));
      }).run();
    }
    const Counts counts = report(jobs, output);
    if (share_) cache::share(options.writable_folder());
    fail_for(fleet::WarmOutcome::failed, " failed", counts, jobs);
    if (counts[fleet::WarmOutcome::compiled] > 0) warn_if_nearly_full(options, output.log);
    if (strict_) fail_for(fleet::WarmOutcome::skipped, " skipped, with --strict", counts, jobs);
  }

  using Counts = std::array<size_t, fleet::WarmOutcome::kNames.size()>;

  static Counts report(const std::vector<fleet::WarmJob>& jobs, Output& output) {
    Counts counts{};
    Json results = Json::array();
    std::map<std::string, size_t> verdicts;
    Table problems;
    Notes notes;
    for (const fleet::WarmJob& job : jobs) {
      ++counts.at(job.outcome.status);
      results.push_back(warm_result(job));
      ++verdicts[verdict_of(job.outcome)];
      const std::string remark = remark_on(job);
      if (remark.empty()) continue;
      problems.add({fleet::WarmOutcome::kNames.at(job.outcome.status), job.module->label,
                    job.target.describe(), verdict_of(job.outcome),
                    notes.add(for_any_sm(remark, job.target.sm))});
    }
    std::vector<std::string> totals;
    for (const auto status : {fleet::WarmOutcome::compiled, fleet::WarmOutcome::cached,
                              fleet::WarmOutcome::skipped, fleet::WarmOutcome::failed}) {
      output.json[fleet::WarmOutcome::kNames.at(status)] = counts.at(status);
      totals.push_back(
          base::format("{} {}", counts.at(status), fleet::WarmOutcome::kNames.at(status)));
    }
    output.json["results"] = std::move(results);
    if (const std::string listed = problems.text(); !listed.empty()) {
      output.line('\n' + listed);
      notes.print(output);
      output.line();
    }
    output.line(verdict_summary(verdicts));
    output.line(base::join(totals, ", "));
    return counts;
  }

  static void fail_for(fleet::WarmOutcome::Status status, const char* phrase, const Counts& counts,
                       const std::vector<fleet::WarmJob>& jobs) {
    for (const fleet::WarmJob& job : jobs) {
      if (job.outcome.status != status) continue;
      throw summary_error(base::format("{} of {}{}", counts.at(status), jobs.size(), phrase),
                          job.module->label, job.target, *job.outcome.problem);
    }
  }

  WorkloadArguments workload_;
  std::string shard_ = "0/1";
  bool strict_ = false;
  bool share_ = false;
  bool whole_ = false;
};

const Registration kWarm("warm", "Fill the cache for a fleet's GPUs, with no GPU",
                         make_command<Warm>);

}  // namespace
}  // namespace anysm::cli
