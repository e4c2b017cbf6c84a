#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace anysm::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// May throw Error. Any other exception, and an internal Error, is a finding.
  void (*run)(std::string_view input);
  /// Inputs that `run` accepts.
  Seeds (*seeds)();
};

extern const Target kPtx, kIncludes, kEntries, kBundles, kElf, kManifests, kFleets, kBuiltFiles,
    kAuthoring;

/// Aborts, which is a finding, unless `holds`.
void require(bool holds, std::string_view property);

/// Whether `step` ended without an Error.
template <class Step>
bool succeeds(Step step) {
  try {
    step();
    return true;
  } catch (const base::Error& error) {
    require(error.code() != ANYSM_ERROR_INTERNAL, error.what());
    return false;
  }
}

/// The files with this extension under folders of the checkout, which is the current folder.
Seeds samples(std::initializer_list<const char*> folders, std::string_view extension);

}  // namespace anysm::fuzz
