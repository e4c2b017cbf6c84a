#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "spec/input_kind.hpp"
#include "spec/package.hpp"
#include "spec/resolved_spec.hpp"

namespace anysm::spec {

/// A file, data in memory, or an embedded package.
struct SpecInput {
  std::string name;  // a file's path
  InputKind kind = InputKind::automatic;
  std::optional<std::string> bytes{};
  std::shared_ptr<const Package> package{};
};

struct SpecVariant {
  std::string name;
  arch::SmRange range;
  std::vector<SpecInput> inputs;
  std::vector<std::string> defines{};  // NAME or NAME=VALUE; for the module's own inputs too
};

/// A module as its user describes it.
struct Spec {
  std::string name;               // if empty, the first input's
  std::vector<SpecInput> inputs;  // belong to every variant
  std::vector<SpecVariant> variants;
  std::vector<std::string> options;  // NVRTC's, -D and -I among them
  std::vector<Header> headers;
  std::vector<std::string> instantiations;
  BuildFlags flags;
  /// A choice of the tuner's, sorted. Each takes the place of any define of its name.
  Defines tuned{};
};

struct Resolved {
  std::shared_ptr<const Package> package;
  std::vector<std::string> files_read;  // inputs and headers; absolute
  std::vector<Choice> choices{};        // that its packages ship
};

/// Reads the files and their headers. A spec that is one package and nothing else gives that
/// package, still packed. A package among other inputs brings its variants; options added to it
/// apply to its source, whose prebuilt forms are then left out. Foreign headers in
/// `toolkit_folders` are read too, for a package that is to leave this machine. Throws Error.
Resolved resolve(const Spec& spec, const std::vector<std::string>& toolkit_folders = {});

}  // namespace anysm::spec
