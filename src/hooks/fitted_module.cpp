#include "hooks/fitted_module.hpp"

#include <algorithm>

#include "base/os/system.hpp"
#include "base/strings.hpp"
#include "cuda/binary/cubin.hpp"
#include "hooks/progress.hpp"

namespace anysm::hooks {
namespace {

// The driver links for the current context, which a library need not be loaded in.
compile::DriverLink driver_link(Machine& machine, arch::Sm sm) {
  return [&machine, sm](const auto& inputs, const cuda::JitSettings& settings) {
    const arch::Target* current = machine.current_gpu();
    if (current != nullptr && current->sm == sm) {
      return cuda::link_with_driver(machine.driver, inputs, settings);
    }
    throw base::Error(ANYSM_ERROR_LINK, "the driver cannot link without a context on that GPU",
                      "install nvJitLink (pip install nvidia-nvjitlink-cu12)");
  };
}

// Counts itself while it lives.
class Counted {
 public:
  explicit Counted(std::atomic<unsigned>& count) : count_(count) { ++count_; }
  ~Counted() { --count_; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

 private:
  std::atomic<unsigned>& count_;
};

std::string describe(const jit::Trace& trace) {
  return trace.compiled() ? base::format("built in {:.0f} ms", trace.assemble_seconds * 1000)
                          : "from the cache";
}

}  // namespace

FittedModule::FittedModule(Machine& machine, Request request)
    : ShippedModule(machine, request.package->summary().name),
      request_(std::move(request)),
      ahead_(machine.runtime.workers) {
  const Progress progress(
      machine.runtime.log,
      base::format("a module of '{}' for {}", name_, request_.gpus.at(0).feature_sm().name()));
  machine.runtime.record(*request_.package);
  for (const arch::Target& gpu : request_.gpus) {
    jit::CachedBuild& build = *builds_.emplace_back(std::make_shared<jit::CachedBuild>(
        machine.runtime, request_.package, gpu, jit::Purpose::run,
        jit::BuildHooks{.link = driver_link(machine, gpu.sm), .cancelled = &cancelled_}));
    build.find_or_build();
    add({gpu,
         {builds_.back(), &build.module()},
         request_.disagreement(build.module().cuda_arch, gpu)});
  }
  request_.disagreement = nullptr;  // it refers to what the program is loading
  first_ = &builds_[0]->module();
  is_split_ = can_split();
  std::vector<jit::Piece> pieces;
  pieces.reserve(builds_.size());
  for (const auto& build : builds_)
    pieces.push_back(is_split_ ? jit::resident_piece(build) : jit::whole_piece(build));
  if (pieces[0].build == builds_[0])
    resident_groups_.insert(pieces[0].groups.begin(), pieces[0].groups.end());
  resident_.emplace(std::move(pieces), request_.other_gpus);
  for (size_t at = 0; machine.is_reporting() && at < builds_.size(); ++at)
    report(*builds_[at], *resident_->binaries()[at]);
}

void FittedModule::report(const jit::CachedBuild& build, const jit::CachedBinary& resident) {
  compile::BuiltModule built = build.module();
  built.take_outcomes(resident.binary->outcomes);
  const auto refused = std::ranges::count_if(
      built.kernels, [](const auto& kernel) { return kernel.refusal.has_value(); });
  machine_.report(base::format(
      "'{}': PTX for sm_{} is {} on {}, with {} kernels, {}; {}", build.name(),
      built.cuda_arch / 10, is_split_ ? "fitted" : compile::verdict_name(built.verdict),
      build.target().describe(), built.kernels.size(),
      is_split_ ? "each when it is looked up" : base::format("{} of them refused", refused),
      describe(build.trace())));
}

FittedModule::~FittedModule() {
  cancelled_ = true;
  std::vector<cuda::Library> libraries;
  for (const auto& piece : pieces_) libraries.push_back(piece.second.library);
  if (original_ != nullptr) libraries.push_back(original_);
  unload(libraries);
}

// A library's handle serves all GPUs, so they must agree on the pieces.
bool FittedModule::can_split() const {
  const auto is_like_first = [&](const std::shared_ptr<jit::CachedBuild>& build) {
    return jit::loads_in_pieces(*build) && first_->split &&
           build->module().split->form == first_->split->form;
  };
  return request_.may_split && request_.other_gpus.empty() &&
         machine_.driver.library_load != nullptr &&
         std::all_of(builds_.begin(), builds_.end(), is_like_first);
}

std::string FittedModule::resident_fatbin() const {
  if (cuda::sniff(resident_->bytes()) == cuda::BinaryKind::fatbin) return resident_->bytes();
  return cuda::write_fatbin(resident_->binaries()[0]->binary->fatbin_entry());
}

std::shared_ptr<const compile::Binary> FittedModule::binary_with(
    size_t part, const compile::KernelInfo& kernel) const {
  if (is_resident(kernel.group)) return resident_->binaries()[part]->binary;
  const std::lock_guard lock(mutex_);
  const auto piece = piece_of_group_.find(kernel.group);
  return piece != piece_of_group_.end() ? piece->second->binaries[part]->binary : nullptr;
}

cuda::Library FittedModule::library_with(const compile::KernelInfo& kernel) {
  if (is_resident(kernel.group)) return nullptr;
  try {
    return piece_with(kernel);
  } catch (const base::Error& error) {
    cuda::Library library = error.code() != ANYSM_ERROR_NOT_CACHED ? original() : nullptr;
    if (library == nullptr) throw;
    machine_.leave_to_driver(kernel.display_name(), error);
    return library;
  }
}

cuda::Library FittedModule::piece_with(const compile::KernelInfo& kernel) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = piece_of_group_.find(kernel.group); known != piece_of_group_.end())
      return known->second->library;
  }
  const Progress progress(machine_.runtime.log,
                          base::format("the kernel '{}' of '{}' for {}", kernel.display_name(),
                                       name_, request_.gpus[0].feature_sm().name()));
  const compile::Groups groups = groups_to_build(kernel.group);
  std::vector<jit::Piece> pieces;
  pieces.reserve(builds_.size());
  for (const auto& build : builds_) pieces.push_back({build, groups});
  std::optional<Counted> waiting;
  if (!is_building_ahead_ && !machine_.runtime.settings.cache_only && !builds_[0]->find(groups)) {
    waiting.emplace(machine_.waiting_look_ups);
    build_large_kernels_beside(kernel.group);
  }
  load::Code code(std::move(pieces));
  waiting.reset();
  if (machine_.is_reporting()) {
    const jit::CachedBinary& cached = *code.binaries()[0];
    const compile::KernelInfo info = cached.binary->with_outcome(kernel);
    machine_.report(
        base::format("'{}': kernel '{}' {}{}", name_, info.display_name(), describe(cached.trace),
                     info.refusal         ? "; refused"
                     : info.rules.empty() ? ""
                                          : "; lowered by " + base::join(info.rules, ", ")));
  }
  return load_piece(kernel.group, std::move(code));
}

// A program that waits for one large kernel often wants another of that module next, and meanwhile
// leaves its cores idle. No build is begun once it goes on. Only a quarter of the cores are used,
// since the build that it waits for slows down when all are busy.
void FittedModule::build_large_kernels_beside(size_t group) {
  constexpr size_t kLargeBytes = 40 << 10;
  if (first_->compiler.kind == compile::Compiler::driver) return;
  const auto split = builds_[0]->split();
  if (split->size_of(group) < kLargeBytes) return;
  const auto take_nearest = [this, split, group]() -> std::optional<size_t> {
    const std::lock_guard lock(mutex_);
    for (size_t distance = 0; distance < first_->group_count(); ++distance) {
      for (const size_t other : {group + distance, group - distance}) {
        const bool is_large = other < first_->group_count() && split->size_of(other) >= kLargeBytes;
        if (is_large && !is_resident(other) && begun_.insert(other).second && other != group)
          return other;
      }
    }
    return std::nullopt;
  };
  const unsigned cores = machine_.runtime.settings.job_count();
  const unsigned jobs = std::max(cores / 4, std::min(cores, 2U));
  while (machine_.builds_beside + machine_.waiting_look_ups < jobs) {
    // A look-up meets any error again, and deals with it.
    auto counted = std::make_shared<Counted>(machine_.builds_beside);
    const std::optional<size_t> first = take_nearest();
    if (!first) return;
    ahead_.run([this, take_nearest, first, counted] {
      for (std::optional<size_t> next = first; next;
           next = machine_.waiting_look_ups > 0 ? take_nearest() : std::nullopt) {
        for (const auto& build : builds_) build->find_or_build({*next});
      }
    });
  }
}

// Look-ups that follow each other at once, and each need a compile, are a runtime that loads
// eagerly. Building the rest in batches on all cores is then far quicker than one by one.
compile::Groups FittedModule::groups_to_build(size_t group) {
  constexpr int kCompilesInABurst = 8;
  if (!is_building_ahead_) {
    const std::lock_guard lock(mutex_);
    if (std::chrono::steady_clock::now() - last_look_up_ > std::chrono::milliseconds(2))
      quick_compiles_ = 0;
    if (quick_compiles_ < kCompilesInABurst) return {group};
  }
  build_ahead();
  return first_->batch_with(group);
}

void FittedModule::build_ahead() {
  if (!is_split_ || is_building_ahead_.exchange(true)) return;
  for (const auto& build : builds_) {
    if (build->module().compiler.kind == compile::Compiler::driver) continue;
    for (compile::Groups& batch : first_->batches()) {
      // A look-up meets the same error again, and deals with it.
      ahead_.run([&build, groups = std::move(batch)] { build->find_or_build(groups); });
    }
  }
}

std::shared_ptr<jit::CachedBuild> FittedModule::build_on(const arch::Target& gpu) {
  for (const auto& build : builds_) {
    if (build->target().sm == gpu.sm) return build;
  }
  return ShippedModule::build_on(gpu);
}

cuda::Library FittedModule::load_piece(size_t group, load::Code code) {
  const std::lock_guard lock(mutex_);
  if (const auto known = piece_of_group_.find(group); known != piece_of_group_.end()) {
    return known->second->library;  // another thread was quicker
  }
  if (code.binaries()[0]->trace.compiled()) ++quick_compiles_;
  const auto is_loaded = [&](const auto& piece) {
    return piece.second.binaries == code.binaries();
  };
  const auto [first, last] = pieces_.equal_range(code.binaries()[0].get());
  auto piece = std::find_if(first, last, is_loaded);
  if (piece == last) {
    cuda::Library library = nullptr;
    const Result result = code.load([&](const char* bytes, cuda::JitOptions& options) {
      return machine_.driver.library_load(&library, bytes, options.names(), options.values(),
                                          options.count(), nullptr, nullptr, 0);
    });
    if (result != cuda::kSuccess) machine_.driver.fail(result, "load it", code.log());
    piece = pieces_.emplace(code.binaries()[0].get(), LoadedPiece{code.binaries(), library});
  }
  last_look_up_ = std::chrono::steady_clock::now();
  piece_of_group_[group] = &piece->second;
  return piece->second.library;
}

// The kernel reaches no variable, so it may come from another copy of the module.
cuda::Library FittedModule::original() {
  const std::lock_guard lock(mutex_);
  if (original_ != nullptr) return original_;
  const spec::Input& input = request_.package->spec().variants[0].inputs[0];
  const auto is_readable = [&](const arch::Target& gpu) {
    return arch::ptx_runs_on({first_->cuda_arch / 10}, gpu.sm);
  };
  if (std::ranges::none_of(request_.gpus, is_readable)) return nullptr;
  const Result result =
      machine_.driver.library_load(&original_, input.forms[first_->split->form].bytes.c_str(),
                                   nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (result != cuda::kSuccess) original_ = nullptr;
  return original_;
}

std::optional<std::vector<const char*>> FittedModule::symbols() const {
  std::vector<const char*> symbols;
  symbols.reserve(first_->kernels.size());
  for (const compile::KernelInfo& kernel : first_->kernels)
    symbols.push_back(kernel.symbol.c_str());
  return symbols;
}

}  // namespace anysm::hooks
