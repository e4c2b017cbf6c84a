#pragma once

#include "ptx/fit.hpp"

namespace anysm::test {

/// The outcomes of all kernels and exports, without any text.
inline ptx::Fitted assess(const ptx::Module& module, const ptx::Goal& goal) {
  ptx::Selection all = ptx::Selection::for_linking(module);
  all.wants_text = false;
  return ptx::fit(module, goal, all);
}

}  // namespace anysm::test
