#pragma once

#include <string>
#include <vector>

#include "arch/sm.hpp"
#include "cli/arguments.hpp"
#include "compile/lowered_ptx.hpp"
#include "ptx/index/module.hpp"
#include "spec/spec.hpp"

namespace anysm::cli {

/// -D, -I and --option, for every command that reads source.
struct SourceArguments {
  std::vector<std::string> defines;
  std::vector<std::string> include_folders;
  std::vector<std::string> options;

  void declare(Arguments& arguments);
  /// These files, linked together. Options are spelled as the library's own functions spell them,
  /// so that the keys are the same.
  spec::Spec spec(const std::vector<std::string>& files) const;
};

/// The same with the flags of a module: --no-lowering, --assume-safe and --lto.
struct ModuleArguments : SourceArguments {
  bool no_lowering = false;
  bool assume_safe = false;
  bool lto = false;

  void declare(Arguments& arguments);
  spec::Spec spec(const std::vector<std::string>& files) const;
};

/// The PTX of a file. Source is compiled for `sm`, or for the lowest newer SM that accepts it; a
/// fatbin or a package gives its nearest PTX. `kernels` may name templates to instantiate, and come
/// back as symbols. Throws Error.
compile::InputPtx read_as_ptx(const std::string& file, const SourceArguments& arguments,
                              arch::Sm sm, std::vector<std::string>& kernels);

/// Throws Error (invalid_argument) if the output is one of the inputs.
void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace anysm::cli
