#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "ptx/goal.hpp"
#include "ptx/index/groups.hpp"
#include "ptx/index/module.hpp"
#include "ptx/launch_needs.hpp"
#include "ptx/passes/obstacle.hpp"

// The one way to make PTX fit a GPU and an assembler. It parses what the wanted kernels reach, runs
// the passes over it, and prints it under the right header.
namespace anysm::ptx {

/// The part of a module to keep, with all that it reaches.
struct Selection {
  /// Every kernel and state variable, with line numbers kept.
  static Selection whole(const Module& module);
  /// The same with `exports`.
  static Selection for_linking(const Module& module);
  void add(const Group& group);

  std::vector<size_t> kernels;    // indices into Module::kernels()
  std::vector<size_t> variables;  // indices into Module::variables()
  /// Also the visible functions and variables, for a link.
  bool exports = false;
  /// Whether each line keeps its number. That costs a byte for each line that was cut.
  bool keep_lines = false;
  /// Whether a refused kernel becomes a trap_kernel(). Otherwise it is left out; its state stays.
  bool leaves_traps = false;
  /// Further kernels that the caller has refused.
  std::vector<size_t> refused{};
  /// False if only the outcomes are wanted. No instruction is then read if the header fits.
  bool wants_text = true;
  /// Whether the text is to be assembled as relocatable code, in which calls cost more.
  bool is_linked = false;
};

/// From best to worst.
enum class Verdict {
  as_written,  // at most the header and directives without effect on results change
  lowered,
  refused,
};

/// Of a kernel with all that it reaches.
struct Outcome {
  size_t kernel = 0;
  Verdict verdict = Verdict::as_written;
  /// When lowered: the names of the rules, sorted.
  std::vector<std::string> rules{};
  /// When refused: unsupported, unsafe_lowering, or compiler_too_old if only the ISA is in the way.
  std::optional<base::Error> error{};
  std::optional<Obstacle> obstacle{};  // what `error` tells of
  LaunchNeeds needs{};
  /// Nothing bounds its registers, so they decide how large a block it can have.
  bool lacks_block_limit = false;
};

/// From this line of the output on, lines follow the input's from `input`.
struct LineJump {
  uint32_t output = 0;
  uint32_t input = 0;
};

struct Fitted {
  /// That of the first refused kernel, or else of the library.
  std::optional<base::Error> first_refusal() const;
  /// The line of the module that a line of `text` came from.
  uint32_t input_line(uint32_t output_line) const;

  /// One for each selected kernel, in the module's order.
  std::vector<Outcome> kernels;
  /// Of the selected exports and variables together. Those that are refused are left out, and then
  /// fail a link that needs them.
  Outcome library;
  /// Of all that was kept, sorted.
  std::vector<std::string> rules;
  /// The error that there would be with lowering turned off, if anything was lowered.
  std::optional<base::Error> why_lowered;
  bool imitates_tensor_cores = false;
  /// Something was lowered or refused that a newer ISA has on this GPU.
  bool is_limited_by_isa = false;

  /// Plain ASCII, without comments.
  std::string text;
  /// The header of `text`. With a suffix, assemble for the GPU's SM with that suffix.
  arch::Sm target;
  arch::Isa isa;
  /// Whether it has calls, or instructions that the assembler turns into calls. Relocatable code
  /// then needs more registers than whole-program code.
  bool needs_subroutines = false;
  /// Whether anysm's tables have each of its instructions.
  bool is_all_known = false;
  std::vector<LineJump> line_jumps;
};

/// Its cost is that of what the selection reaches. Throws Error (bad_ptx, optix_ptx, timeout,
/// cancelled).
Fitted fit(const Module& module, const Goal& goal, const Selection& selection);

/// Whether fit() would take the module's header as proof, and check no instruction against the
/// goal.
bool header_fits(const Module& module, const Goal& goal);

/// For Goal::after_pass. The first is "parse", which changes nothing.
std::vector<std::string_view> pass_names();

/// One line of PTX for any target: a kernel of this name and these parameters that only traps. It
/// stands in for a refused kernel of an unchanged program. A trap spoils the context, so that the
/// program cannot go on with data that was never written.
std::string trap_kernel(const Kernel& kernel);

}  // namespace anysm::ptx
