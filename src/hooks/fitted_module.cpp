#include "hooks/fitted_module.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "cuda/binary/cubin.hpp"
#include "hooks/progress.hpp"
#include "jit/image_route.hpp"
#include "jit/lookup.hpp"
#include "spec/image_package.hpp"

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
    const compile::BuiltModule& built = build.find_or_build();
    if (first_ == nullptr) first_ = &built;
    add({gpu, {builds_.back(), &built}, request_.disagreement(built.cuda_arch, gpu)});
    jit::warn_of_verdict(build, machine.runtime.log);
    if (!machine.is_reporting()) continue;
    const auto refused =
        std::count_if(built.kernels.begin(), built.kernels.end(),
                      [](const auto& kernel) { return kernel.refusal.has_value(); });
    machine.report(
        base::format("'{}': PTX for sm_{} is {} on {}, with {} kernels, {} of them refused; {}",
                     build.name(), built.cuda_arch / 10, compile::verdict_name(built.verdict),
                     gpu.describe(), built.kernels.size(), refused, describe(build.trace())));
  }
  request_.disagreement = nullptr;  // it refers to what the program is loading
  is_split_ = can_split();
  if (is_split_) resident_groups_ = jit::resident_groups(*first_);
  resident_ = find_or_build(resident_groups_);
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
    const auto& split = build->find_or_build().split;
    return split && first_->split && split->form == first_->split->form;
  };
  return request_.may_split && request_.other_gpus.empty() &&
         machine_.driver.library_load != nullptr &&
         std::all_of(builds_.begin(), builds_.end(), is_like_first);
}

FittedModule::Code FittedModule::find_or_build(const compile::Groups& groups) {
  Code found;
  for (const auto& build : builds_) {
    if (!is_split_) {
      found.binaries.push_back(build->find_or_build(build->find_or_build().all_groups()));
    } else if (!groups.empty()) {
      found.binaries.push_back(build->find_or_build(groups));
    } else {
      jit::CachedBuild empty(machine_.runtime, spec::empty_package(), build->target(),
                             jit::Purpose::run,
                             {.link = driver_link(machine_, build->target().sm)});
      found.binaries.push_back(empty.find_or_build({0}));
    }
  }
  if (found.binaries.size() == 1 && request_.other_gpus.empty() &&
      found.binaries[0]->binary->jit.ptxas_options.empty()) {
    found.code = found.binaries[0]->binary->code;
    return found;
  }
  std::string entries = request_.other_gpus;
  for (const auto& cached : found.binaries) entries += cached->binary->fatbin_entry();
  found.code = cuda::write_fatbin(entries);
  return found;
}

std::string FittedModule::resident_fatbin() const {
  if (cuda::sniff(resident_.code) == cuda::BinaryKind::fatbin) return resident_.code;
  return cuda::write_fatbin(resident_.binaries[0]->binary->fatbin_entry());
}

std::unique_ptr<cuda::JitOptions> FittedModule::options_for(const Code& code) {
  for (const auto& cached : code.binaries) {
    if (cached->binary->kind == compile::Binary::Kind::ptx) {
      return std::make_unique<cuda::JitOptions>(cached->binary->jit);
    }
  }
  return std::make_unique<cuda::JitOptions>();
}

cuda::Library FittedModule::library_with(const compile::KernelInfo& kernel) {
  if (!is_split_ || std::ranges::binary_search(resident_groups_, kernel.group)) return nullptr;
  try {
    return piece_with(kernel.group, kernel.display_name());
  } catch (const base::Error& error) {
    cuda::Library library = error.code() != ANYSM_ERROR_NOT_CACHED ? original() : nullptr;
    if (library == nullptr) throw;
    machine_.leave_to_driver(kernel.display_name(), error);
    return library;
  }
}

cuda::Library FittedModule::piece_with(size_t group, const std::string& kernel) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = piece_of_group_.find(group); known != piece_of_group_.end()) {
      return known->second;
    }
  }
  const Progress progress(machine_.runtime.log,
                          base::format("the kernel '{}' of '{}' for {}", kernel, name_,
                                       request_.gpus[0].feature_sm().name()));
  Code code = find_or_build(groups_to_build(group));
  if (machine_.is_reporting()) {
    machine_.report(base::format("'{}': kernel '{}' {}", builds_[0]->name(), kernel,
                                 describe(code.binaries[0]->trace)));
  }
  return load(group, std::move(code));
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
  const std::vector<size_t>& ends = first_->split->batch_ends;
  const auto end = std::upper_bound(ends.begin(), ends.end(), group);
  return compile::group_range(end == ends.begin() ? 0 : end[-1], *end);
}

void FittedModule::build_ahead() {
  if (!is_split_ || is_building_ahead_.exchange(true)) return;
  for (const auto& build : builds_) {
    if (build->find_or_build().compiler.name == compile::kDriverCompiler) continue;
    for (compile::Groups& batch : first_->batches()) {
      // A look-up meets the same error again, and deals with it.
      ahead_.run([&build, groups = std::move(batch)] { build->find_or_build(groups); });
    }
  }
}

cuda::Library FittedModule::load(size_t group, Code code) {
  const std::lock_guard lock(mutex_);
  if (const auto known = piece_of_group_.find(group); known != piece_of_group_.end()) {
    return known->second;  // another thread was quicker
  }
  if (code.binaries[0]->trace.compiled()) ++quick_compiles_;
  const auto is_loaded = [&](const auto& piece) { return piece.second.binaries == code.binaries; };
  const auto [first, last] = pieces_.equal_range(code.binaries[0].get());
  auto piece = std::find_if(first, last, is_loaded);
  if (piece == last) {
    const auto options = options_for(code);
    const Result result =
        machine_.driver.library_load(&code.library, code.code.c_str(), options->names(),
                                     options->values(), options->count(), nullptr, nullptr, 0);
    if (result != cuda::kSuccess) machine_.driver.fail(result, "load it", options->log());
    code.code = {};
    piece = pieces_.emplace(code.binaries[0].get(), std::move(code));
  }
  last_look_up_ = std::chrono::steady_clock::now();
  return piece_of_group_[group] = piece->second.library;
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
