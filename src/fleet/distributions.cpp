#include "fleet/distributions.hpp"

#include <algorithm>
#include <array>

#include "base/os/threads.hpp"
#include "base/strings.hpp"

namespace anysm::fleet {
namespace {

// Structured sparsity, memory and experts across GPUs, direct storage, and profiling. PyTorch and
// vLLM require these, and run on GPUs that they have no code for.
struct OptionalLibrary {
  std::string_view start_of_name;
  std::string_view product;  // as the name of its own distribution has it
};
constexpr auto kOptionalLibraries = std::to_array<OptionalLibrary>({{"libcusparseLt", "cusparselt"},
                                                                    {"libnvshmem", "nvshmem"},
                                                                    {"libnccl_", "nccl"},
                                                                    {"libcufile", "cufile"},
                                                                    {"libcupti", "cupti"},
                                                                    {"libcheckpoint.so", "cupti"},
                                                                    {"libnvperf", "cupti"}});

// Empty unless the module is one of those.
std::string_view optional_product_of(const FleetModule& module) {
  for (const OptionalLibrary& library : kOptionalLibraries) {
    if (module.built_file && module.built_file->contents().name.starts_with(library.start_of_name))
      return library.product;
  }
  return {};
}

class DistributionChecker {
 public:
  DistributionChecker(const std::vector<FleetModule>& modules,
                      const std::vector<Distribution>& distributions, const arch::Target& target)
      : modules_(modules),
        distributions_(distributions),
        target_(target),
        of_files_(modules.size()),
        own_(distributions.size()) {}

  void read_headers(unsigned threads) {
    base::share_out(modules_.size(), threads, [&](size_t file) {
      of_files_[file] = finding_from_headers(modules_[file], target_);
    });
    sum_up();
  }

  /// The files that are still in doubt, and that decide their distribution's answer.
  std::vector<size_t> files_to_build() const {
    // Most of what has its own code for a GPU and other code too does not use the latter there.
    constexpr uint64_t kMostBytesBesideOwnCode = 16 << 20;
    std::vector<size_t> files;
    for (size_t at = 0; at < distributions_.size(); ++at) {
      if (own_[at].obstacle || !blockers_of(at, false).empty()) continue;
      for (const size_t file : distributions_[at].files) {
        if (of_files_[file]) continue;
        const BuiltFile* const built = modules_[file].built_file.get();
        if (built == nullptr || !is_built_for_gpu(at) ||
            built->bytes_to_build(target_) <= kMostBytesBesideOwnCode) {
          files.push_back(file);
        }
      }
    }
    return files;
  }

  void take(const std::vector<size_t>& files, std::vector<Finding> findings) {
    for (size_t at = 0; at < files.size(); ++at) of_files_[files[at]] = std::move(findings[at]);
  }

  std::vector<DistributionFinding> finish() {
    sum_up();
    std::vector<DistributionFinding> all;
    all.reserve(distributions_.size());
    for (size_t at = 0; at < distributions_.size(); ++at) all.push_back(with_needs(at));
    return all;
  }

 private:
  bool is_built_for_gpu(size_t distribution) const {
    Coverage all;
    for (const size_t file : distributions_[distribution].files) {
      const FleetModule& module = modules_[file];
      const bool cannot_start = of_files_[file] && of_files_[file]->obstacle &&
                                of_files_[file]->obstacle->code() != ANYSM_ERROR_UNSUPPORTED;
      if (module.built_file && !cannot_start && counts(distribution, file))
        all.add(module.built_file->on(target_).coverage);
    }
    return all.is_built_for_gpu();
  }

  bool is_optional(size_t distribution) const {
    const Distribution& own = distributions_[distribution];
    return std::ranges::all_of(own.files, [&](size_t file) {
      const std::string_view product = optional_product_of(modules_[file]);
      return !product.empty() && own.name.find(product) != std::string::npos;
    });
  }

  // A profiler's library that a package brings along says nothing of the package.
  bool counts(size_t distribution, size_t file) const {
    return optional_product_of(modules_[file]).empty() || is_optional(distribution);
  }

  // A file that is still in doubt is left out.
  void sum_up() {
    for (size_t at = 0; at < distributions_.size(); ++at) {
      const bool has_own_code = is_built_for_gpu(at);
      Finding all{.confirmed_by = "prebuilt", .cached = true, .needs_anysm = false};
      for (const size_t file : distributions_[at].files) {
        if (!of_files_[file]) continue;
        Finding part = *of_files_[file];
        const FleetModule& module = modules_[file];
        // NVIDIA's libraries are loaded as they are needed, so none stands in for another.
        const bool is_for_others = module.built_file && has_own_code &&
                                   (!module.built_file->is_nvidias() || is_optional(at));
        const bool is_damaged =
            module.unreadable || (part.obstacle && part.obstacle->code() == ANYSM_ERROR_BAD_INPUT);
        if (part.obstacle && !is_damaged && (is_for_others || !counts(at, file)))
          part = {.partly_lacks = part.obstacle, .confirmed_by = "prebuilt", .cached = true};
        part.kernels = 1;  // so that add_image() takes it seriously
        all.add_image(std::move(part));
      }
      all.kernels = 0;
      all.refused.clear();
      own_[at] = std::move(all);
    }
  }

  /// Visits what a distribution needs, the nearest first, but not what lies behind one for which
  /// `stops` holds. It gives those.
  template <class Stops>
  std::vector<size_t> nearest_needs(size_t distribution, Stops stops) const {
    std::vector<bool> is_seen(distributions_.size());
    is_seen[distribution] = true;
    std::vector<size_t> found;
    std::vector<size_t> queue{distribution};
    for (size_t at = 0; at < queue.size(); ++at) {
      for (const size_t need : distributions_[queue[at]].needs) {
        if (!is_seen[need]) (stops(need) ? found : queue).push_back(need);
        is_seen[need] = true;
      }
    }
    return found;
  }

  std::vector<size_t> blockers_of(size_t distribution, bool optional) const {
    return nearest_needs(distribution, [&](size_t need) {
      return own_[need].obstacle && is_optional(need) == optional;
    });
  }

  base::Error blocked_error(const std::vector<size_t>& blockers, const char* subject) const {
    std::vector<std::string> names;
    names.reserve(blockers.size());
    for (const size_t blocker : blockers) names.push_back(distributions_[blocker].name);
    const base::Error& first = *own_[blockers[0]].obstacle;
    return {first.code(),
            base::format("{} needs {}, which {} not run", subject, base::some_of(names, 2),
                         names.size() == 1 ? "does" : "do"),
            first.fix()};
  }

  DistributionFinding with_needs(size_t distribution) const {
    DistributionFinding found{own_[distribution], {}, {}, is_optional(distribution)};
    Finding& all = found.finding;
    for (const size_t file : distributions_[distribution].files) {
      found.files.push_back(of_files_[file] ? *of_files_[file] : not_tried(modules_[file]));
      if (!of_files_[file] && !all.partly_lacks) all.partly_lacks = *found.files.back().problem();
    }
    if (all.obstacle || found.files.empty()) return found;
    if (found.blocked_by = blockers_of(distribution, false); !found.blocked_by.empty()) {
      all.obstacle = blocked_error(found.blocked_by, "it");
      return found;
    }
    if (!all.partly_lacks) found.blocked_by = blockers_of(distribution, true);
    if (!found.blocked_by.empty()) all.partly_lacks = blocked_error(found.blocked_by, "some of it");
    const std::vector<size_t> fitted = nearest_needs(distribution, [&](size_t need) {
      return !own_[need].obstacle && own_[need].needs_anysm.value_or(false);
    });
    if (!fitted.empty() && !all.needs_anysm.value_or(false)) {
      all.needs_anysm = true;
      all.reason = base::format("it needs {}, which does", distributions_[fitted[0]].name);
    }
    return found;
  }

  Finding not_tried(const FleetModule& module) const {
    const std::string fix = base::format("ask `anysm check {}`", module.label);
    const std::string cause = module.built_file ? module.built_file->lack_of_code(target_).cause()
                                                : base::format("'{}' is a package", module.label);
    const bool has_own_code =
        module.built_file && module.built_file->on(target_).coverage.is_built_for_gpu();
    Finding finding;
    (has_own_code ? finding.partly_lacks : finding.obstacle) =
        base::Error(ANYSM_ERROR_UNSUPPORTED, cause + "; it was not tried under anysm", fix);
    return finding;
  }

  const std::vector<FleetModule>& modules_;
  const std::vector<Distribution>& distributions_;
  const arch::Target& target_;
  std::vector<std::optional<Finding>> of_files_;
  std::vector<Finding> own_;  // by distribution, without what it needs
};

}  // namespace

std::vector<DistributionFinding> check_distributions(jit::Runtime& runtime, Checker::Nodes nodes,
                                                     const std::vector<FleetModule>& modules,
                                                     const std::vector<Distribution>& distributions,
                                                     const arch::Target& target,
                                                     const CheckProgress& progress) {
  DistributionChecker checker(modules, distributions, target);
  checker.read_headers(runtime.settings.job_count());
  const std::vector<size_t> files = checker.files_to_build();
  std::vector<Checker::Job> jobs;
  jobs.reserve(files.size());
  for (const size_t file : files) jobs.push_back({&modules[file], &target, true});
  checker.take(files, check_all(runtime, nodes, jobs, progress));
  return checker.finish();
}

}  // namespace anysm::fleet
