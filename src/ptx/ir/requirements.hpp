#pragma once

#include <optional>
#include <string_view>

#include "arch/sm.hpp"
#include "arch/versions.hpp"

// Answers from the rows of requirement_rows.cpp which SM and ISA an instruction needs, and whether
// a GPU and an assembler have them.
namespace anysm::ptx {

struct Instruction;

/// What a piece of PTX needs. Anything that sm_30 and ISA 3.0 have counts as needing just those.
struct Requirement {
  arch::Sm sm{30};  // never has a suffix
  arch::Isa isa{3, 0};
  /// What sets `sm`, as users know it: "wmma", "TMA", "clusters".
  std::string_view feature{};
  /// For features that later GPUs do not inherit, the targets that have it: "90a", "100f 110f".
  std::string_view only_on{};
  /// False if the opcode or a modifier is not in the table. The instruction then needs at least
  /// what is stated here, and only an assembler can say whether it needs more.
  bool is_known = true;
};

inline constexpr std::string_view kDependentLaunch = "programmatic dependent launch";

/// Looks at the mnemonic, the kinds of the operands and special registers among them. A few
/// instructions that older GPUs have too behave differently there, so code that was written for
/// `target` needs the SM from which on they behave as it expects. The result is the mnemonic's.
const Requirement& requirement_of(const Instruction& instruction, arch::Sm target = {});

/// Whether a GPU, whose own suffix does not matter, and an assembler of this ISA have it.
bool is_met(const Requirement& requirement, arch::Sm gpu, arch::Isa isa);

/// The lowest ISA in which this GPU has it.
arch::Isa isa_needed(const Requirement& requirement, arch::Sm gpu);
/// For a requirement with `only_on`: the `a` or `f` target that gives this GPU the feature.
std::optional<arch::Sm> specific_target(const Requirement& requirement, arch::Sm gpu,
                                        arch::Isa isa);

}  // namespace anysm::ptx
