#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "ptx/analysis/effects.hpp"
#include "ptx/analysis/flow.hpp"
#include "ptx/analysis/spread.hpp"

// Tells how values differ between the lanes of a warp.
namespace anysm::ptx {

/// What is taken for granted of a launch. Each implies the one before.
enum class BlockShape : uint8_t {
  any,
  whole_rows,   // no warp holds parts of several rows
  whole_warps,  // the width is a multiple of 32, also where there is one row
};

/// The spread of every value of a function, and so which branches may part a warp.
class Divergence {
 public:
  Divergence(const Flow& flow, const CallEffects& calls, BlockShape shape);

  Spread of(ValueId value) const { return spreads_[value].value_or(Spread::uniform()); }
  /// Of a register, a number, a variable, or an address in brackets.
  Spread of(const Step& step, size_t operand) const;
  bool parts_lanes(BlockId block) const;
  /// Whether two addresses cannot be in one object. A parameter may point to any.
  bool are_distinct(const Spread& a, const Spread& b) const;

 private:
  bool are_uniform(const Values& values) const;
  Spread base_named(std::string_view name, bool is_variable) const;
  bool is_row_number(const Values& values, int depth) const;
  bool is_rank_in_block(const Step& step) const;
  bool asks_if_all_match(const Step& step) const;
  Spread result_of(const Step& step) const;
  void widen(ValueId value, const Spread& spread);
  void propagate();

  const Flow& flow_;
  const CallEffects& calls_;
  std::vector<std::optional<Spread>> spreads_;
  std::vector<bool> is_pending_;  // by step
  std::vector<StepId> pending_;
  mutable std::map<std::string_view, uint32_t> bases_;
  mutable std::vector<bool> is_variable_{false};  // by base
};

/// The values that differ among lanes because of the paths that these took: those that are set on
/// the arms of a branch that parts lanes, or in a loop that lanes leave in different rounds.
Values values_chosen_by_path(const Flow& flow, const Divergence& divergence);

}  // namespace anysm::ptx
