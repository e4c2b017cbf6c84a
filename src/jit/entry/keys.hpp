#pragma once

#include <string>
#include <vector>

#include "arch/target.hpp"
#include "cache/key.hpp"
#include "compile/result/built_module.hpp"
#include "spec/package.hpp"

// A module has one request key for each target. Its entries stand in slots under that key, one for
// each kind of code that some drivers load and others do not: "cuda13", "cuda12", "cuda11", "ptx".
// Where "ptx" holds what an older driver needs, `warm` puts a newer one's PTX in "ptx12" or the
// like.
namespace anysm::jit {

/// All that the user asked for, whatever the GPU.
cache::Key module_key(const spec::Summary& summary);
cache::Key request_key(cache::Key module, const arch::Target& target);
cache::Key slot_key(cache::Key request, std::string_view slot);
/// A split module's binary of these groups, which are in ascending order.
cache::Key binary_key(cache::Key slot, const std::vector<size_t>& groups);

/// Whether the driver has to compile some of it.
bool needs_driver(const compile::BuiltModule& built);
std::string slot_of(const compile::BuiltModule& built);
std::string own_ptx_slot(const arch::Target& target);
/// The slots that the target's driver may load, best first.
std::vector<std::string> slots_for(const arch::Target& target);

}  // namespace anysm::jit
