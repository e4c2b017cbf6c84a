#pragma once

#include <string>
#include <vector>

#include "launch/module_version.hpp"
#include "spec/kernel_templates.hpp"

// Gives a kernel template the arguments that its name lacks, from the types of a call. They come
// from its declaration where there is source, and otherwise from the instantiations that were
// built. Names are as normal_name gives them.
namespace anysm::launch {

bool lacks_template_arguments(ModuleVersion& version, const std::string& name,
                              const load::ActiveContext& context);

/// For a name that does. Throws Error (signature) if the call does not tell them.
std::string deduce_name(ModuleVersion& version, const std::string& name,
                        const std::vector<spec::ArgumentType>& call,
                        const load::ActiveContext& context);

}  // namespace anysm::launch
