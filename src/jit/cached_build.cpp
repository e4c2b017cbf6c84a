#include "jit/cached_build.hpp"

#include <algorithm>
#include <utility>

#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "base/strings.hpp"
#include "cuda/tools/in_host.hpp"
#include "jit/entry/keys.hpp"
#include "jit/requests.hpp"

namespace anysm::jit {
namespace {

bool holds_code(const compile::BuiltModule& built) { return !built.split; }
bool holds_code(const compile::Binary& /*binary*/) { return true; }

bool has_same_kernels(const compile::BuiltModule& a, const compile::BuiltModule& b) {
  return a.variant == b.variant && a.binaries.size() == b.binaries.size() &&
         std::equal(a.kernels.begin(), a.kernels.end(), b.kernels.begin(), b.kernels.end(),
                    [](const compile::KernelInfo& x, const compile::KernelInfo& y) {
                      return x.symbol == y.symbol && x.group == y.group && !y.refusal == !x.refusal;
                    });
}

base::Error not_cached(const std::string& changes) {
  return {ANYSM_ERROR_NOT_CACHED,
          base::format("no cache has it, and ANYSM_CACHE_ONLY forbids compiling{}",
                       changes.empty() ? "" : " (" + changes + ")"),
          "run `anysm warm` for this GPU and driver, with the same inputs and options"};
}

auto header_store(cache::Cache& cache) {
  return [&cache](base::Digest start, base::Digest key,
                  base::Limit limit) -> std::optional<compiler_process::StoredHeader> {
    const std::optional<cache::HeaderPlace> place = cache.header_place(start, key, limit);
    if (!place) return std::nullopt;
    return compiler_process::StoredHeader{.path = place->path,
                                          .draft = place->draft,
                                          .lock = place->lock,
                                          .most_bytes = place->most_bytes};
  };
}

base::Error for_other_platform(const base::Error& error, const std::string& theirs) {
  const char* ours = base::platform_name(base::host_platform());
  return {error.code(),
          base::format("{}\n  its package was compiled for {}, so only its source can serve on {}",
                       error.cause(), theirs, ours),
          base::format("make the package with the anysm of {}, or {}", ours, error.fix())};
}

}  // namespace

CachedBuild::CachedBuild(Runtime& runtime, std::shared_ptr<const spec::Package> package,
                         arch::Target target, Purpose purpose, BuildHooks hooks)
    : runtime_(runtime),
      package_(std::move(package)),
      target_(std::move(target)),
      purpose_(purpose),
      hooks_(std::move(hooks)),
      cache_({runtime, *package_, target_, purpose}),
      module_key_(module_key(package_->summary())) {
  if (target_.feature_sm().number >= 70) return;
  for (const std::string& name : runtime.settings.safe_kernels)
    module_key_.add("safe kernel", name);
}

// Builds what no cache had. Gives that, or else the entry that stood by.
template <class Request>
auto CachedBuild::build_and_store(Request& request, typename Request::Result found) {
  const base::Stopwatch watch;
  compile::BuildContext context = new_context();
  const compile::BuildRecord& record = context.record;
  std::optional<Cached<typename Request::Value>> built;
  try {
    built = request.build(context, found.taken);
  } catch (const base::Error& error) {
    runtime_.search_again();  // the error may ask for a compiler
    if (!found.standby && error.code() == ANYSM_ERROR_NO_COMPILER &&
        !package_->compiled_for().empty()) {
      throw for_other_platform(error, package_->compiled_for());
    }
    if (!found.standby || error.code() == ANYSM_ERROR_CANCELLED) throw;
    // An earlier release ran code that this one knows better than to run.
    const bool is_refused =
        error.code() == ANYSM_ERROR_UNSUPPORTED || error.code() == ANYSM_ERROR_UNSAFE_LOWERING;
    if (is_refused && !record.failure && !record.wanted_tool) throw;
    runtime_.log.warn_once(
        "standby " + name(),
        base::format("using the code that the cache has for '{}', because it cannot "
                     "be built anew here: {}",
                     name(), error.what()));
    return std::move(*found.standby);
  }
  const bool has_lacked = record.wanted_tool || record.wanted_driver || record.failure;
  if (found.standby && has_lacked && is_worse(built->value, found.standby->value)) {
    return std::move(*found.standby);
  }

  if (holds_code(built->value)) ++runtime_.counters.compiles;
  built->with = BuiltWith::of(context, runtime_);
  built->with.for_any_driver = purpose_ == Purpose::warm && !target_.driver;
  built->log = record.log;
  built->trace.compile_seconds = record.compile_seconds;
  built->trace.assemble_seconds = watch.seconds() - record.compile_seconds;
  if (record.failure) {
    built->trace.failure = record.failure;
    runtime_.log.warn_once(
        "failure " + record.failure->cause(),
        base::format("'{}' runs the next best code, which is not cached, because {}", name(),
                     record.failure->what()));
  }
  built->trace.stored = false;
  if (!built->trace.failure) cache_.store(*built);
  return std::move(*built);
}

template <class Request>
void CachedBuild::find_or_build(Request& request, bool refresh) {
  const auto find = [&](cache::Reach reach) {
    return refresh ? typename Request::Result() : request.find(reach);
  };
  if (auto found = find(cache::Reach::folders); found.usable) {
    return request.keep(std::move(*found.usable));
  }
  runtime_.log.debug(base::format("no folder has '{}' for {}", name(), target_.sm.name()));

  base::Log::while_locked([&] {
    const cache::Lock building = lock(request.key());
    if (!refresh && request.is_known()) return;  // another thread was quicker
    auto found = find(cache::Reach::everywhere);
    if (found.usable) return request.keep(std::move(*found.usable));

    ++runtime_.counters.misses;
    if (runtime_.settings.cache_only && purpose_ != Purpose::warm) {
      throw compile::cannot_build(name(), named_target(),
                                  not_cached(explain_miss(request.key(), false)));
    }
    request.keep(build_and_store(request, std::move(found)));
    if (const auto warning = cuda::in_host_warning())
      runtime_.log.warn_once("in host", warning->what());
  });
}

std::shared_ptr<CachedBuild> CachedBuild::sibling(
    std::shared_ptr<const spec::Package> package) const {
  return std::make_shared<CachedBuild>(runtime_, std::move(package), target_, purpose_, hooks_);
}

void CachedBuild::find_or_build() {
  if (known_module() != nullptr) return;
  ModuleRequest request(*this);
  find_or_build(request, false);
}

std::shared_ptr<const CachedBinary> CachedBuild::find_or_build(const Groups& groups) {
  find_or_build();
  if (auto known = known_binary(groups)) return known;
  BinaryRequest request(*this, groups);
  find_or_build(request, false);
  return request.kept;
}

std::shared_ptr<const CachedBinary> CachedBuild::rebuild(const CachedBinary& refused) {
  runtime_.cache.drop(refused.key);
  if (module().split) {
    BinaryRequest request(*this, refused.groups);
    find_or_build(request, true);
    return request.kept;
  }
  ModuleRequest request(*this);
  find_or_build(request, true);
  CachedModule& again = request.spare.value();
  if (!has_same_kernels(known_module()->value, again.value)) return nullptr;
  return keep({{std::move(again.value.binaries[refused.groups[0]])}, again.key, again.trace},
              refused.groups);
}

bool CachedBuild::find() {
  if (known_module() != nullptr) return true;
  ModuleRequest request(*this);
  auto found = request.find(cache::Reach::everywhere);
  if (found.usable) request.keep(std::move(*found.usable));
  return known_module() != nullptr;
}

std::shared_ptr<const CachedBinary> CachedBuild::find(const Groups& groups) {
  if (auto known = known_binary(groups)) return known;
  BinaryRequest request(*this, groups);
  auto found = request.find(cache::Reach::everywhere);
  if (found.usable) request.keep(std::move(*found.usable));
  return request.kept;
}

std::string CachedBuild::edited_headers() const {
  std::string edited;
  if (known_module() == nullptr) return edited;
  const BuiltWith& with = known_module()->with;
  for (const auto& [then, major] : with.headers) {
    const auto folders = with.header_folders.find(major);
    if (folders == with.header_folders.end()) continue;
    const spec::HeaderRecord now = spec::look_up_header(then.name, folders->second);
    if (now != then) edited += now.content.hex();
  }
  return edited;
}

std::shared_ptr<const CachedBinary> CachedBuild::known_binary(const Groups& groups) {
  const std::lock_guard guard(mutex_);
  const std::shared_ptr<const CachedBinary>& known = binaries_.at(groups.front());
  const bool has_all = known && std::includes(known->groups.begin(), known->groups.end(),
                                              groups.begin(), groups.end());
  return has_all ? known : nullptr;
}

void CachedBuild::keep(CachedModule module) {
  const std::lock_guard guard(mutex_);
  module_owner_ = std::make_shared<CachedModule>(std::move(module));
  const compile::BuiltModule& built = module_owner_->value;
  binaries_.resize(built.group_count());
  for (size_t group = 0; group < built.binaries.size(); ++group) {
    const std::shared_ptr<const compile::Binary> binary(module_owner_, &built.binaries[group]);
    binaries_[group] = std::make_shared<CachedBinary>(
        CachedBinary{binary, {group}, module_owner_->trace, module_owner_->key});
  }
  module_.store(module_owner_.get(), std::memory_order_release);
}

std::shared_ptr<const CachedBinary> CachedBuild::keep(Cached<compile::Binary> binary,
                                                      Groups groups) {
  binary.trace.miss = trace().miss;
  binary.trace.cache_seconds += trace().cache_seconds;
  binary.trace.assemble_seconds += trace().assemble_seconds;
  auto kept = std::make_shared<const CachedBinary>(
      CachedBinary{std::make_shared<compile::Binary>(std::move(binary.value)), std::move(groups),
                   std::move(binary.trace), std::move(binary.key), std::move(binary.log)});
  const std::lock_guard guard(mutex_);
  for (const size_t group : kept->groups) binaries_[group] = kept;
  return kept;
}

std::shared_ptr<const compile::SplitPtx> CachedBuild::split() {
  const std::lock_guard guard(split_mutex_);
  if (!split_)
    split_ =
        compile::SplitPtx::reopen(package_->spec(), known_module()->value, target_.feature_sm());
  return split_;
}

// The lock only saves work. Under a time limit, somebody else's compile is given a quarter of it.
cache::Lock CachedBuild::lock(const cache::Key& key) {
  if (runtime_.settings.cache_only && purpose_ != Purpose::warm) return nullptr;
  const base::Deadline deadline({runtime_.settings.time_limit_seconds / 4, hooks_.cancelled});
  return runtime_.cache.lock(key, [&] { return deadline.has_come(); });
}

std::string CachedBuild::explain_miss(const cache::Key& key, bool other_compiler) {
  const std::vector<std::string> changes = runtime_.cache.explain_miss(
      {name(), target_.sm.name()}, key, {{"groups", ""}, {"slot", "compiler changed"}});
  return changes.empty() && other_compiler ? "compiler changed" : base::join(changes, "; ");
}

arch::Target CachedBuild::named_target() const {
  arch::Target named = target_;
  if (hooks_.add_names) hooks_.add_names(named);
  return named;
}

compile::BuildContext CachedBuild::new_context() {
  compile::BuildContext context = runtime_.context_for(named_target());
  context.driver_link = hooks_.link;
  context.limit.cancelled = hooks_.cancelled;
  context.precompile_headers = hooks_.precompile_headers;
  context.expects_more_ptx = purpose_ == Purpose::run && runtime_.settings.jobs != 1;
  if (purpose_ == Purpose::compile) context.output = compile::Output::cubin;
  // A folder that is warmed gets shipped, and a precompiled header is of no use elsewhere.
  if (purpose_ != Purpose::warm && !runtime_.settings.cache.writable_folder().empty()) {
    context.header_store = header_store(runtime_.cache);
  }
  if (purpose_ == Purpose::warm && !target_.driver) compile::prefer_oldest_major(context.tools);
  return context;
}

}  // namespace anysm::jit
