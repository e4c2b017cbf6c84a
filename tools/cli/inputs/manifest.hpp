#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/fleet_module.hpp"
#include "spec/spec.hpp"

// A manifest lists modules in JSON. Keys with ? may be left out; [x] is a list of x, or one x.
//   manifest = {version: 1, folder?: path, modules: [module]}
//   module   = {name?, files?: [path], variants?: [variant], include_dirs?: [path],
//               headers?: {NAME: text},
//               defines?: {NAME: [value | true | false]}, options?: [[string]],
//               instantiate?: [string | {template, arguments: [[value]]}],
//               lookup?: "both" | "listed" | "each", lowering?, assume_safe?, lto?}
//   variant  = {name?, sms?, files: [path]}
//   value    = string | whole number
// The inner lists of defines and options multiply the module, those of arguments the template.
namespace anysm::cli {

/// For the modules of one manifest, and for the instantiations of one module.
inline constexpr size_t kMaxCombinations = 4096;

std::optional<fleet::Lookup> lookup_named(std::string_view name);

struct ManifestModule {
  std::string label;  // its name, and the values that tell it from its siblings
  spec::Spec spec;
  fleet::Lookup lookup = fleet::Lookup::both;
};

/// Reads no file. `file` is for messages, and the paths inside are relative to its folder, or to
/// `folder`. Throws Error (bad_input, limit).
std::vector<ManifestModule> parse_manifest(std::string bytes, const std::string& file);

}  // namespace anysm::cli
