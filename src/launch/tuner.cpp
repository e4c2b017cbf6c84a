#include "launch/tuner.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/strings.hpp"
#include "cuda/driver/driver_devices.hpp"
#include "jit/entry/keys.hpp"
#include "launch/contest.hpp"
#include "spec/names.hpp"

namespace anysm::launch {
namespace {

[[noreturn]] void throw_bad_space(const std::string& cause, const char* fix) {
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, "cannot tune: " + cause, fix);
}

void check_request(const TuningRequest& request) {
  constexpr std::string_view kNameCharacters =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (request.space.empty())
    throw_bad_space("there is no define", "give the values of at least one");
  if (!(request.tolerance >= 0))
    throw_bad_space("the tolerance is not a positive number", "give one such as 1e-3");
  spec::require_one_line(request.size, "the problem's size");
  for (const Tunable& tunable : request.space) {
    if (tunable.name.empty() ||
        tunable.name.find_first_not_of(kNameCharacters) != std::string::npos ||
        std::ranges::count(request.space, tunable.name, &Tunable::name) > 1) {
      throw_bad_space(base::format("'{}' is not a macro's name, or is given twice", tunable.name),
                      "name each define once, without -D");
    }
    if (tunable.values.empty())
      throw_bad_space(base::format("'{}' has no values", tunable.name), "give it at least one");
    for (const std::string& value : tunable.values)
      spec::require_one_line(value, "a value of " + tunable.name);
  }
}

class Tuner {
 public:
  Tuner(jit::Runtime& runtime, const TuningRequest& request, const load::ActiveContext& context)
      : runtime_(runtime),
        request_(request),
        context_(context),
        module_(spec::resolve(request.spec)) {
    arch::Target target = cuda::device_target(context.driver(), context.device());
    if (runtime.settings.max_arch) target.limit_to(*runtime.settings.max_arch);
    here_ = {spec::normal_name(request.kernel),
             cuda::device_name(context.driver(), context.device()), target.feature_sm(),
             request.size, spec::code_of(module_.package->summary())};
    if (target.ceiling) here_.gpu += " as " + target.ceiling->name();
  }

  TuningResult choose() {
    const std::vector<Usable> known = shipped();
    for (const Usable& one : known) {
      if (one.choice.gpu == here_.gpu && !request_.again) return {one.candidate, "stored"};
    }
    const cache::Key key = cache_key();
    const cache::Lock lock = request_.run ? lock_for(key) : nullptr;
    if (const auto stored = request_.again ? std::nullopt : cached(key)) {
      if (request_.run) add_to_file(stored->choice);
      return {stored->candidate, "stored"};
    }
    if (request_.run) return measure(key);
    for (const Usable& one : known) {
      if (builds_here(one)) return {one.candidate, "nearest"};
    }
    return {candidates(1)[0], "default"};
  }

 private:
  // A stored choice that the request allows.
  struct Usable {
    spec::Choice choice;
    Candidate candidate;
  };

  // Nothing unless it is one that the request allows.
  std::optional<Candidate> candidate_of(const spec::Choice& choice) const {
    if (choice.defines.size() != request_.space.size()) return std::nullopt;
    Candidate candidate;
    for (const Tunable& tunable : request_.space) {
      const auto value = std::ranges::find_if(tunable.values, [&](const std::string& one) {
        return std::ranges::count(choice.defines, tunable.name + '=' + one) != 0;
      });
      if (value == tunable.values.end()) return std::nullopt;
      candidate.push_back(static_cast<size_t>(value - tunable.values.begin()));
    }
    return !request_.allows || request_.allows(candidate) ? std::optional(candidate) : std::nullopt;
  }

  // The first of those that are allowed. The last define changes fastest.
  std::vector<Candidate> candidates(size_t most) const {
    constexpr size_t kMostCombinations = 1'000'000;
    size_t combinations = 1;
    for (const Tunable& tunable : request_.space) {
      combinations *= tunable.values.size();
      if (combinations > kMostCombinations)
        throw_bad_space("the values have over a million combinations",
                        "tune fewer defines at a time");
    }
    std::vector<Candidate> all;
    for (size_t number = 0; number < combinations && all.size() < most; ++number) {
      Candidate candidate(request_.space.size());
      for (size_t at = candidate.size(), rest = number; at-- > 0;
           rest /= request_.space[at].values.size())
        candidate[at] = rest % request_.space[at].values.size();
      if (!request_.allows || request_.allows(candidate)) all.push_back(std::move(candidate));
    }
    if (all.empty())
      throw_bad_space("no combination of the values is allowed", "loosen the condition");
    return all;
  }

  // A file that is about to be written need not be there yet.
  std::vector<spec::Choice> in_file() const {
    if (request_.file.empty() || (request_.run && !base::file_info(request_.file))) return {};
    return spec::read_choices(base::read_file(request_.file), request_.file);
  }

  // Of the file and the packages, for this problem; the nearest GPU first.
  std::vector<Usable> shipped() const {
    std::vector<spec::Choice> all = in_file();
    std::erase_if(all, [&](const spec::Choice& one) { return one.code != here_.code; });
    all.insert(all.end(), module_.choices.begin(), module_.choices.end());
    std::vector<Usable> usable;
    for (spec::Choice& choice : all) {
      if (choice.kernel != here_.kernel || choice.size != here_.size) continue;
      if (auto candidate = candidate_of(choice))
        usable.push_back({std::move(choice), std::move(*candidate)});
    }
    std::ranges::stable_sort(usable, {}, [&](const Usable& one) {
      const int step = arch::canonical_number(one.choice.sm) - arch::canonical_number(here_.sm);
      return std::tuple(one.choice.sm.major() != here_.sm.major(), std::abs(step), step > 0);
    });
    return usable;
  }

  cache::Key cache_key() const {
    cache::Key key = jit::module_key(module_.package->summary());
    key.add("tuned kernel", here_.kernel).add("GPU", here_.gpu).add("size", here_.size);
    for (const Tunable& tunable : request_.space)
      key.add("values of " + tunable.name, base::join(tunable.values, "\n"));
    return key;
  }

  cache::Lock lock_for(const cache::Key& key) const {
    const base::Deadline deadline;
    cache::Lock lock = runtime_.cache.lock(key, [&] { return deadline.has_come(); });
    if (!lock) throw deadline.error("tuning");
    return lock;
  }

  std::optional<Usable> cached(const cache::Key& key) const {
    const std::optional<cache::Hit> hit = runtime_.cache.get(key);
    if (!hit) return std::nullopt;
    for (spec::Choice& choice : spec::read_choices(hit->entry.payload, "a cached choice")) {
      if (auto candidate = candidate_of(choice))
        return Usable{std::move(choice), std::move(*candidate)};
    }
    return std::nullopt;
  }

  TuningResult measure(const cache::Key& key) {
    constexpr size_t kMostCandidates = 10'000;
    const std::vector<Candidate> all = candidates(kMostCandidates + 1);
    if (all.size() > kMostCandidates)
      throw_bad_space("there are over 10,000 candidates", "give fewer values, or a condition");
    const ContestResult result = hold_contest(runtime_, request_, all, context_);
    spec::Choice choice = here_;
    choice.defines = request_.defines_of(result.fastest);
    choice.defaults = request_.defines_of(result.reference);
    runtime_.cache.put(key, {module_.package->summary().name,
                             here_.sm.name(),
                             "tuning",
                             {},
                             spec::write_choices({choice})});
    add_to_file(choice);
    return {result.fastest, "measured"};
  }

  void add_to_file(const spec::Choice& choice) const {
    if (request_.file.empty()) return;
    // Processes on other GPUs may be adding theirs.
    const cache::Lock lock =
        lock_for(cache::Key().add("tuning file", base::absolute_path(request_.file)));
    std::vector<spec::Choice> all = in_file();
    std::erase_if(all, [&](const spec::Choice& one) {
      return one.kernel == choice.kernel && one.gpu == choice.gpu && one.size == choice.size;
    });
    all.push_back(choice);
    base::write_file(request_.file, spec::write_choices(std::move(all)));
  }

  bool builds_here(const Usable& one) const {
    try {
      const auto module = request_.load(request_.spec_for(one.candidate), nullptr);
      if (module->lacks_template_arguments(request_.kernel)) {
        module->kernel_names();
      } else {
        module->kernel(request_.kernel, std::nullopt);
      }
      return true;
    } catch (const base::Error& error) {
      if (!compile::is_rejection(error)) throw;
      runtime_.log.info(
          base::format("the choice for {} does not serve here: {}", one.choice.gpu, error.cause()));
      return false;
    }
  }

  jit::Runtime& runtime_;
  const TuningRequest& request_;
  const load::ActiveContext& context_;
  spec::Resolved module_;  // without the tuned defines
  spec::Choice here_;      // what a choice for this problem on this GPU is known by
};

}  // namespace

spec::Defines TuningRequest::defines_of(const Candidate& candidate) const {
  spec::Defines defines;
  for (size_t at = 0; at < space.size(); ++at)
    defines.push_back(space[at].name + '=' + space[at].values.at(candidate.at(at)));
  std::ranges::sort(defines);
  return defines;
}

spec::Spec TuningRequest::spec_for(const Candidate& candidate) const {
  spec::Spec tuned = spec;
  tuned.tuned = defines_of(candidate);
  return tuned;
}

TuningResult tune(jit::Runtime& runtime, const TuningRequest& request) {
  check_request(request);
  if (request.again && !request.run)
    throw_bad_space("there is no function to measure again with",
                    "give one that launches the kernel");
  load::HomeContext home;
  const load::ActiveContext context(cuda::Driver::get(), nullptr, home);
  return Tuner(runtime, request, context).choose();
}

}  // namespace anysm::launch
