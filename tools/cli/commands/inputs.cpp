#include "cli/commands/inputs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::cli {

void SourceArguments::declare(Arguments& arguments) {
  arguments.repeated("-D,--define", "NAME[=VALUE]", defines, "Define a macro");
  arguments.repeated("-I,--include-dir", "FOLDER", include_folders, "Search a folder for headers");
  arguments.repeated("--option", "OPTION", options,
                     "Pass an option to NVRTC, as in --option=--use_fast_math");
}

spec::Spec SourceArguments::spec(const std::vector<std::string>& files) const {
  spec::Spec made;
  for (const std::string& file : files) made.inputs.push_back({file});
  for (const std::string& define : defines) made.options.push_back("-D" + define);
  for (const std::string& folder : include_folders)
    made.options.push_back("--include-path=" + folder);
  made.options.insert(made.options.end(), options.begin(), options.end());
  return made;
}

void ModuleArguments::declare(Arguments& arguments) {
  SourceArguments::declare(arguments);
  arguments.flag("--no-lowering", no_lowering, "Do not rewrite instructions that the GPU lacks");
  arguments.flag("--assume-safe", assume_safe, "The kernels do not need sm_70's thread scheduling");
  arguments.flag("--lto", lto, "Optimise across linked inputs");
}

spec::Spec ModuleArguments::spec(const std::vector<std::string>& files) const {
  spec::Spec made = SourceArguments::spec(files);
  made.flags = {!no_lowering, assume_safe, lto};
  return made;
}

void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (!base::is_file(input) || base::real_path(input) != base::real_path(output)) continue;
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                      base::format("'{}' is an input, and would be overwritten", output),
                      "name another file for the output");
  }
}

}  // namespace anysm::cli
