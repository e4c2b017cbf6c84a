#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/edit.hpp"
#include "ptx/passes/header.hpp"
#include "ptx/passes/obstacle.hpp"

namespace anysm::ptx {

/// One symbol, made to fit a goal as far as it can be.
struct Fit {
  /// The plain text of each of its pieces, with as many lines as before.
  std::vector<std::string> texts;
  Needs needs;
  std::optional<Obstacle> obstacle;
  std::set<std::string_view> rules;
  /// The strings that its `.loc` directives name.
  std::set<std::string> strings;
  uint64_t shared_bytes = 0;
  bool needs_subroutines = false;
  /// It has an instruction of sm_70 or later, so it was written for such a GPU.
  bool is_for_volta = false;
  /// What Judge needs to find stores that may race with a lowered 16-bit atomic.
  bool has_narrow_shared_atomic = false;
  bool has_narrow_generic_atomic = false;
  bool has_generic_shared_pointer = false;
};

/// What a symbol needs because of the code around it.
struct Repairs {
  std::span<const Edit> edits;  // to the piece that has a body
  bool narrow_stores_are_atomic = false;
};

/// Throws Error (bad_ptx) for a malformed declaration.
Fit fit_pieces(const Index& index, const Limits& limits, std::span<const PieceId> pieces,
               const Repairs& repairs = {});

}  // namespace anysm::ptx
