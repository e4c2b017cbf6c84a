#pragma once

#include <map>
#include <span>
#include <string>

#include "compile/object.hpp"

// Which branch of their source the inputs of a variant take. All of them get one __CUDA_ARCH__, so
// that they agree on the layout of their types. It is the GPU's, unless an input does not compile
// for that, or a kernel is a stub: empty or only a trap for this GPU, with a body for another.
namespace anysm::compile {

struct Branches {
  Objects objects;
  /// The stubs that are left, by their symbols. They must not be launched.
  std::map<std::string, base::Error, std::less<>> refused;
};

/// `makers` have given these objects, one each. With `may_raise`, stubs get their bodies if that
/// changes no other kernel. It fails if there is no SM for which all inputs can be had.
Attempt<Branches> choose_branches(std::span<ObjectMaker* const> makers, const Objects& given,
                                  bool may_raise);

}  // namespace anysm::compile
