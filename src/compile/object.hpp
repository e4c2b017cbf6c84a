#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compile/assemble.hpp"
#include "compile/source.hpp"
#include "cuda/binary/cubin.hpp"
#include "ptx/module.hpp"
#include "spec/resolved_spec.hpp"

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

  bool is_lto_ir() const { return !ptx && !cubin; }

  /// A compiler does not check inline PTX against the header that it writes, so the header counts
  /// only for shipped PTX, and only until an assembler has refused that.
  PtxJob ptx_job(const spec::BuildFlags& flags, Pass pass) const {
    return {*ptx, flags, spec::assembler_options(input->options),
            form->kind == spec::FormKind::ptx && pass == Pass::as_written};
  }
};

/// Makes one form's object for the context's target, and keeps it, or the reason why there is
/// none, from pass to pass.
class ObjectMaker {
 public:
  ObjectMaker(const spec::ResolvedSpec& spec, const spec::Variant& variant,
              const spec::Input& input, const spec::InputForm& form, BuildContext& context);

  /// Throws Error if the form is of no use in this pass.
  const Object& get(Pass pass);

 private:
  Object make();
  Object from_source(CompiledSource compiled) const;
  Object from_cubin() const;

  const spec::ResolvedSpec& spec_;
  const spec::Input& input_;
  const spec::InputForm& form_;
  BuildContext& context_;
  bool linked_;
  std::vector<std::string> instantiations_;
  std::optional<SourceCompiler> source_;
  std::optional<Object> object_;
  std::optional<base::Error> error_;
  bool tried_newer_sm_ = false;
};

}  // namespace anysm::compile
