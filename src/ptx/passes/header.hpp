#pragma once

#include <optional>

#include "ptx/goal.hpp"
#include "ptx/index/index.hpp"
#include "ptx/ir/requirements.hpp"

// Decides which instructions a goal admits, and which `.target` and `.version` the output gets.
namespace anysm::ptx {

/// What kept code asks of the output's header.
struct HeaderNeeds {
  arch::Sm sm;
  arch::Isa isa;
  std::optional<arch::Sm> specific;  // an `a` or `f` target

  void merge(const HeaderNeeds& other);
};

struct Header {
  arch::Sm target;
  arch::Isa isa;
};

/// What a module may use for a goal, and which header then says so.
///
/// The header changes as little as it can, because raising it is not harmless: from sm_70 and ISA
/// 6.4 on, `shfl` and `vote` without `.sync` are errors, and code for an older target keeps that
/// target's convergence on a newer GPU.
class Limits {
 public:
  Limits(const Index& index, const Goal& goal);

  const Goal& goal() const { return goal_; }
  /// Whether the module's header proves that its code is fit for the goal.
  bool is_proven() const { return is_proven_; }
  /// The lowest header that the output can have once anything is lowered. Rules write for it.
  const Header& floor() const { return floor_; }
  /// The highest that it can have.
  Header ceiling() const { return {ceiling_, goal_.isa}; }
  /// Whether `.loc` may keep `inlined_at`, and whether debug sections may stay.
  bool keeps_inlining() const;
  bool keeps_debug_sections() const;

  /// Nothing if the goal lacks it.
  std::optional<HeaderNeeds> admit(const Requirement& requirement) const;
  Header header_for(const HeaderNeeds& needs) const;

 private:
  bool can_keep(arch::Sm sm) const;

  const Index& index_;
  Goal goal_;
  arch::Sm ceiling_;  // the highest target that the ISA can name for the GPU
  Header floor_;
  bool is_proven_;
};

}  // namespace anysm::ptx
