#pragma once

#include <memory>
#include <vector>

#include "jit/cached_build.hpp"

// The one place that says which pieces a module is cut into. Loaders ask for one of these, or for a
// part of a batch, and `warm` builds them all. That is why a warmed cache serves every door.
namespace anysm::jit {

/// What one binary holds. Its module must be known.
struct Piece {
  std::shared_ptr<CachedBuild> build;
  Groups groups;
};

Piece whole_piece(const std::shared_ptr<CachedBuild>& build);

/// What a program's one handle for a split module stands for. It has all groups that hold
/// variables, since the host may use any of them through that handle. With none, it is an empty
/// module.
Piece resident_piece(const std::shared_ptr<CachedBuild>& build);

/// Whether the hooks can load a program's module piece by piece on this target. They cannot with
/// the drivers of CUDA 11, nor for a link.
bool loads_in_pieces(const CachedBuild& build);

/// All that any loader may ask for. `also_whole` is for a machine that needs the module in one
/// binary for a reason of its own: the runtime of CUDA 11, or GPUs of several SMs.
std::vector<Piece> all_pieces(const std::shared_ptr<CachedBuild>& build, bool also_whole);

}  // namespace anysm::jit
