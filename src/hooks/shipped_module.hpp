#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "compile/result/built_module.hpp"
#include "hooks/machine.hpp"
#include "load/spilled_kernel.hpp"

namespace anysm::hooks {

/// The kernels of a program's module as it shipped them, for which the driver has been given other
/// code. It answers for what the driver cannot know: the PTX's own target, and which kernels must
/// not run. Thread-safe.
class ShippedModule {
 public:
  /// What one GPU has got of the module, or of one input of a link.
  struct Part {
    arch::Target gpu;
    std::shared_ptr<const compile::BuiltModule> built;
    std::optional<base::Error> disagreement{};  // see jit::Presenter
    /// Has the outcomes of its kernels, unless they are built one by one. It need not have its
    /// code.
    std::shared_ptr<const compile::Binary> binary{};
  };
  /// Where the driver is to look for a kernel. With neither set, it is the program's own handle.
  struct Place {
    cuda::Library library = nullptr;
    cuda::Module module = nullptr;  // in the current context, from a driver that has no libraries
  };

  ShippedModule(Machine& machine, std::string name) : machine_(machine), name_(std::move(name)) {}
  virtual ~ShippedModule();
  ShippedModule(const ShippedModule&) = delete;
  ShippedModule& operator=(const ShippedModule&) = delete;

  /// Only before the module is given to other threads.
  void add(Part part);
  const std::vector<Part>& parts() const { return parts_; }

  /// The module's own copy of the symbol, or null if it has no such kernel.
  virtual const char* find_kernel(const char* symbol);
  /// It may compile. `gpu` is null for a handle that serves all GPUs. A kernel that cannot run is
  /// explained, and its place has a ptx::trap_kernel().
  Result locate(const char* symbol, const arch::Target* gpu, Place& place);
  /// The symbols of the kernels, if the driver's handle does not know them all.
  virtual std::optional<std::vector<const char*>> symbols() const { return std::nullopt; }
  /// Says that all kernels are about to be asked for.
  virtual void build_ahead() {}
  /// The `.target` of the PTX that the kernel was built from for this GPU. Host code such as CUB's
  /// chooses launch shapes by it, so it must not be that of the lowered PTX.
  std::optional<int> ptx_version(const char* symbol, const arch::Target* gpu) const;
  /// Of a kernel that has been located.
  ptx::LaunchNeeds needs_of(const char* symbol, const arch::Target& gpu) const;
  /// A kernel from find_kernel() in the current context, for launches with too much shared memory.
  /// `module` is the program's. Throws Error.
  load::SpilledKernel& spilled(const char* symbol, const arch::Target& gpu,
                               const load::ActiveContext& context, cuda::Module module);
  /// The build that has the module's PTX. Throws Error (unsupported) if there is none.
  virtual std::shared_ptr<jit::CachedBuild> build_on(const arch::Target& gpu);
  /// For a module whose look-ups the hooks may not see.
  void explain_refusals();

 protected:
  /// The library of a kernel that may run, or null. Throws Error if there is no code for it.
  virtual cuda::Library library_with(const compile::KernelInfo& /*kernel*/) { return nullptr; }
  /// The binary that has the outcome of a kernel, if that is known yet.
  virtual std::shared_ptr<const compile::Binary> binary_with(
      size_t part, const compile::KernelInfo& /*kernel*/) const {
    return parts_[part].binary;
  }
  /// Also while a stream is being captured.
  void unload(const std::vector<cuda::Library>& libraries) const;

  Machine& machine_;
  const std::string name_;

 private:
  struct Kernel {
    size_t part;
    const compile::KernelInfo* info;
  };

  /// Whether the kernel is to be a trap on all the GPUs in question.
  bool explain_if_refused(const std::vector<Kernel>& kernels, const arch::Target* gpu);
  void explain(const arch::Target& gpu, const base::Error& obstacle);
  Result locate_trap(const compile::KernelInfo& kernel, Place& place);

  std::vector<Part> parts_;
  std::unordered_map<std::string_view, std::vector<Kernel>> kernels_;
  std::atomic<int> explained_ = 0;
  std::mutex traps_mutex_;
  std::map<std::string_view, cuda::Library> traps_;
  std::mutex spilled_mutex_;
  std::map<std::pair<uint64_t, const char*>, load::SpilledKernel> spilled_;  // by their contexts
};

}  // namespace anysm::hooks
