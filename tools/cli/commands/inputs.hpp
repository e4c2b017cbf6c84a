#pragma once

#include <string>
#include <vector>

#include "cli/arguments.hpp"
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

/// Throws Error (invalid_argument) if the output is one of the inputs.
void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace anysm::cli
