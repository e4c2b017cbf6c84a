#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/fleet_module.hpp"

namespace anysm::cli {

/// Whether it is a program, a shared library, an object, an archive, a wheel, or a file of several
/// fatbins. False if it cannot be read.
bool is_built_file(const std::string& path);

/// A wheel gives one for each of its files that has GPU code, and anything else one in all. `bytes`
/// are held by `owner`. Throws Error, also if there is no GPU code.
std::vector<fleet::FleetModule> read_built_file(std::string_view bytes, const std::string& path,
                                                const std::shared_ptr<const void>& owner,
                                                spec::BuildFlags flags = {});
std::vector<fleet::FleetModule> open_built_file(const std::string& path,
                                                spec::BuildFlags flags = {});

/// A file of one fatbin is a module for the library, and an image for a program that loads it under
/// the hooks. Their keys differ, so this gives a module that is such a file its image too.
void add_image_of_fatbin(fleet::FleetModule& module);

}  // namespace anysm::cli
