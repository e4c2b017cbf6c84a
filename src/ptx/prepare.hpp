#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "ptx/goal.hpp"
#include "ptx/index/groups.hpp"
#include "ptx/index/module.hpp"

namespace anysm::ptx {

/// The part of a module to keep, with all that it reaches.
struct Selection {
  std::vector<size_t> kernels;    // indices into Module::kernels()
  std::vector<size_t> variables;  // indices into Module::variables()
  /// Also the visible functions and variables, for a link.
  bool exports = false;
  /// Whether each line keeps its number. That costs a byte for each line that was cut.
  bool keep_lines = false;

  /// Kernels that become a trap_kernel().
  std::vector<size_t> traps{};

  void add(const Group& group);
  /// Takes those kernels out, and with `leaves_traps` makes them traps.
  void refuse(const std::function<bool(size_t kernel)>& is_refused, bool leaves_traps);
  /// Every kernel and state variable, with line numbers kept.
  static Selection whole(const Module& module);
  /// The same with `exports`.
  static Selection for_linking(const Module& module);
};

struct Refusal {
  size_t kernel = 0;
  base::Error error;
};

/// From this line of the output on, lines follow the input's from `input`.
struct LineJump {
  uint32_t output = 0;
  uint32_t input = 0;
};

struct Prepared {
  /// Plain ASCII, without comments.
  std::string text;
  /// The header of `text`. With a suffix, assemble for the GPU's SM with that suffix.
  arch::Sm target;
  arch::Isa isa;
  /// The selected kernels that `text` has, and those that were left out.
  std::vector<size_t> kernels;
  std::vector<Refusal> refused;
  /// Why an export or a selected variable was left out, if one was.
  std::optional<base::Error> refused_export;
  /// The names of the lowering rules used, sorted.
  std::vector<std::string> rules;
  /// Whether it has calls, or instructions that the assembler turns into calls. Relocatable code
  /// then needs more registers than whole-program code.
  bool needs_subroutines = false;
  std::vector<LineJump> line_jumps;

  /// The line of the module that a line of `text` came from.
  uint32_t input_line(uint32_t output_line) const;
};

/// One line of PTX for any target: a kernel of this name and these parameters that only traps. It
/// stands in for a refused kernel of an unchanged program. A trap spoils the context, so that the
/// program cannot go on with data that was never written.
std::string trap_kernel(const Kernel& kernel);

/// Cuts, lowers, and writes the header, at the cost of what the selection reaches. Kernels that
/// assess() refuses are left out; their state stays. So are refused exports, which then fail a
/// link that needs them. Throws Error (optix_ptx).
Prepared prepare(const Module& module, const Goal& goal, const Selection& selection);

}  // namespace anysm::ptx
