#include <algorithm>
#include <numeric>

#include "ptx/prepare.hpp"

namespace anysm::ptx {

void Selection::add(const Group& group) {
  kernels.insert(kernels.end(), group.kernels.begin(), group.kernels.end());
  variables.insert(variables.end(), group.variables.begin(), group.variables.end());
}

void Selection::refuse(const std::function<bool(size_t)>& is_refused, bool leaves_traps) {
  if (leaves_traps) std::ranges::copy_if(kernels, std::back_inserter(traps), is_refused);
  std::erase_if(kernels, is_refused);
}

Selection Selection::whole(const Module& module) {
  Selection selection;
  selection.kernels.resize(module.kernels().size());
  std::iota(selection.kernels.begin(), selection.kernels.end(), 0);
  for (size_t variable = 0; variable < module.variables().size(); ++variable) {
    if (module.variables()[variable].is_state) selection.variables.push_back(variable);
  }
  selection.keep_lines = true;
  return selection;
}

Selection Selection::for_linking(const Module& module) {
  Selection selection = whole(module);
  selection.exports = true;
  return selection;
}

uint32_t Prepared::input_line(uint32_t output_line) const {
  const auto after =
      std::partition_point(line_jumps.begin(), line_jumps.end(),
                           [&](const LineJump& jump) { return jump.output <= output_line; });
  if (after == line_jumps.begin()) return output_line;
  return std::prev(after)->input + (output_line - std::prev(after)->output);
}

}  // namespace anysm::ptx
