#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compile/result/built_module.hpp"
#include "compile/source/source_compiler.hpp"
#include "cuda/binary/cubin.hpp"
#include "ptx/index/module.hpp"
#include "spec/arch_tests.hpp"
#include "spec/resolved_spec.hpp"

// Reads or compiles the forms of an input: its source, its PTX, its cubins and its LTO-IR.
namespace anysm::compile {

/// One form of an input, read or compiled: indexed PTX, a cubin, or LTO-IR if it is neither.
struct Object {
  const spec::Input* input = nullptr;
  const spec::InputForm* form = nullptr;
  std::shared_ptr<const ptx::Module> ptx{};
  std::optional<cuda::Cubin> cubin{};
  std::string binary{};  // unless it is PTX
  Compiler compiler{};   // of `binary`
  std::vector<spec::Instance> instances{};
  std::vector<cuda::KernelUsage> usage{};
  arch::Sm sm{};  // what it was compiled for
  /// Source that had to be compiled for a newer SM than the GPU's.
  bool raised = false;
  std::shared_ptr<const ptx::Module> cubin_ptx{};  // what a cubin was assembled from, if known
  std::vector<std::string> passed_guards{};        // of source that was raised

  std::vector<spec::KernelType> kernel_types{};

  /// Whether anysm compiled it from the input's source, now or when it was embedded, as anything
  /// but a prebuilt cubin. Only then can it be had for another SM.
  bool is_from_source() const {
    return form->kind == spec::FormKind::source || form->is_generated_ptx();
  }
  bool is_lto_ir() const { return !ptx && !cubin; }
};

using Objects = std::vector<const Object*>;

/// Makes one form's object for the context's target, and keeps it, or the reason why there is none.
class ObjectMaker {
 public:
  ObjectMaker(const spec::ResolvedSpec& spec, const spec::Variant& variant,
              const spec::Input& input, const spec::InputForm& form, BuildContext& context);

  /// With `may_raise`, source that the GPU's SM rejects is compiled for a newer one.
  Attempt<const Object*> get(bool may_raise);
  const spec::InputForm& form() const { return form_; }

  /// For an object that is_from_source(), after get(): the PTX that the source gives for this SM.
  /// There is none if it does not compile for that, or if the package may lack that branch.
  Attempt<const Object*> for_sm(arch::Sm sm);
  const spec::ArchTests& arch_tests();

 private:
  Attempt<Object> make();
  bool needs_thread_scheduling(const std::shared_ptr<const ptx::Module>& module) const;
  Attempt<Object> from_source(Attempt<CompiledSource> source) const;
  Object from_ptx(const spec::InputForm& form);
  Attempt<Object> from_cubin();
  Attempt<Object> make_for_sm(arch::Sm sm);

  const spec::ResolvedSpec& spec_;
  const spec::Input& input_;
  const spec::InputForm& form_;
  BuildContext& context_;
  bool linked_;
  bool is_for_specific_sm_;  // the variant is
  std::vector<std::string> instantiations_;
  std::optional<SourceCompiler> source_;
  std::optional<Attempt<Object>> object_;
  std::optional<Attempt<Object>> raised_;
  std::optional<spec::ArchTests> arch_tests_;
  std::map<std::string, Attempt<Object>> by_sm_;
};

/// An input's forms in the order to try them for a GPU. Of the PTX that anysm made, only the one
/// for this GPU is among them: another may be of another branch of the source.
std::vector<const spec::InputForm*> forms_in_order(const spec::Input& input, arch::Sm gpu,
                                                   bool lto);

/// Indexes a form that is PTX. `anysm embed` gives its PTX the lowest `.target` that it can have,
/// and a target below sm_70 would ask any GPU for Pascal's thread scheduling. So for a newer GPU
/// the target is raised again. Throws Error.
ptx::Module index_ptx(const spec::InputForm& form, arch::Sm gpu);

/// Whether machine code that an earlier release compiled from this input may lack the branch of the
/// source that is meant for the GPU: that for its own features, or the only body of a kernel.
bool may_lack_branch(const cuda::Cubin& cubin, const spec::ArchTests& tests, arch::Sm gpu);

}  // namespace anysm::compile
