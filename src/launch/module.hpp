#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "launch/kernel.hpp"
#include "launch/module_version.hpp"
#include "spec/kernel_templates.hpp"
#include "spec/spec.hpp"

namespace anysm::launch {

class Trial;

/// A module as anysm.h describes it. Thread-safe.
class Module {
 public:
  /// With a `trial`, it is a candidate of the tuner's, and all its launches go through that.
  Module(std::shared_ptr<jit::Runtime> runtime, const spec::Spec& spec, bool specialize_later,
         std::shared_ptr<Trial> trial = {});
  /// Stops the compiles that its workers are running.
  ~Module() { cancelled_ = true; }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  /// A template gets the arguments that its name lacks from the signature's types.
  Kernel& kernel(const std::string& name, const std::optional<Signature>& signature);
  /// As in launch/deduction.hpp.
  bool lacks_template_arguments(const std::string& name);
  std::string deduce_name(const std::string& name, const std::vector<spec::ArgumentType>& call);
  /// Those that it has as it was specified, which it builds if need be.
  std::vector<std::string> kernel_names();
  /// Those that have been asked for, even in vain.
  std::vector<std::string> names_looked_up();
  const spec::Package& package() { return current().full.package(); }
  DeviceVariable variable(const std::string& name);
  /// Makes the context for this stream current, for as long as the result lives.
  load::ActiveContext activate(cuda::Stream stream = nullptr) {
    return {cuda::Driver::get(), stream, home_};
  }
  /// The kernel's code in the active context, built and loaded if this is its first use there.
  LoadedKernel& code_of(Kernel& kernel, const load::ActiveContext& context) {
    LoadedKernel* loaded = kernel.find(context.ref().id);
    return loaded != nullptr ? *loaded : bind(kernel, context);
  }

  /// The code must be that of the context, and the context the stream's.
  void launch(LoadedKernel& code, const load::ActiveContext& context, const anysm_launch& shape,
              void** arguments);
  Trial* trial() const { return trial_.get(); }

  /// Builds these kernels in the background, and leaves the GPU alone.
  void prebuild(const std::vector<std::string>& names);
  /// In the background; all kernels if `names` is empty.
  void preload(const std::vector<std::string>& names);
  bool ready() const { return background_.idle(); }
  void wait() { background_.wait(); }
  /// Whether the kernels now run edited code.
  bool reload();
  /// How often that has been so.
  uint64_t reload_count() const { return reload_count_; }

  Strings& report_strings() { return report_strings_; }

 private:
  struct Versions {
    Versions(jit::Runtime& runtime, std::shared_ptr<const spec::Package> package,
             const std::atomic<bool>& cancelled, bool is_recorded = true)
        : full(runtime, std::move(package), cancelled, is_recorded) {}
    ModuleVersion full;
    bool has_tried_interim = false;
    std::optional<ModuleVersion> interim;  // the prebuilt forms, for ANYSM_SPECIALIZE_LATER
  };

  Versions& current();
  /// Notes a context that the module works in. A new one is the time to forget those that are gone.
  void meet(const load::ActiveContext& context);
  bool reload_alone();
  LoadedKernel& bind(Kernel& kernel, const load::ActiveContext& context);
  void switch_to(std::unique_ptr<Versions> next);
  /// False if a reload has replaced `versions` meanwhile.
  bool publish(Kernel& kernel, LoadedKernel& loaded, const Versions& versions,
               load::ContextRef context, bool replace);
  LoadedKernel* interim_code(const Kernel& kernel, Versions& versions,
                             const load::ActiveContext& context);
  void specialize_in_background(Kernel& kernel, Versions& versions,
                                const load::ActiveContext& context);
  void in_background(const load::ActiveContext& context,
                     std::function<void(const load::ActiveContext&)> task);

  std::shared_ptr<jit::Runtime> runtime_;
  bool specialize_later_;
  std::shared_ptr<Trial> trial_;
  load::HomeContext home_;
  std::atomic<bool> cancelled_{false};
  Strings report_strings_;

  std::mutex reloading_;
  std::atomic<uint64_t> reload_count_{0};
  std::optional<spec::Spec> spec_;  // if it names any file
  std::string last_failure_;        // what the last reload failed on
  std::string last_passing_failure_;

  std::mutex mutex_;
  std::vector<load::ContextRef> contexts_;
  // Those before the current one stay, since their kernels may be running or about to.
  std::vector<std::unique_ptr<Versions>> versions_;
  std::map<std::pair<std::string, std::optional<Signature>>, Kernel> kernels_;
  jit::TaskGroup background_;  // last, so that its tasks end before anything that they use
};

}  // namespace anysm::launch
