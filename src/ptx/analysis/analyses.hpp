#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "ptx/analysis/closure.hpp"
#include "ptx/analysis/control.hpp"
#include "ptx/analysis/divergence.hpp"

// Where passes get functions and analyses. Each is made when it is first asked for, and kept.
namespace anysm::ptx {

/// A function with its analyses. They are made again after it has changed, which ends the life of
/// those that were handed out.
class Analysed {
 public:
  Analysed(const Index& index, const Piece& piece, Mnemonics& mnemonics, const CallEffects& calls,
           const base::Deadline& deadline)
      : function(index, piece, mnemonics), calls_(calls), deadline_(deadline) {}

  /// The control-flow graph, its dominators, and the writers and readers of each value.
  const Flow& flow();
  /// Which blocks each branch decides about.
  Arms& arms();
  /// Which values and branches differ among the threads of a warp.
  const Divergence& divergence();
  /// What that takes for granted. The code must check it.
  BlockShape block_shape() const { return block_shape_; }
  void assume(BlockShape shape);
  const CallEffects& calls() const { return calls_; }

  Function function;

 private:
  const CallEffects& calls_;
  const base::Deadline& deadline_;
  uint32_t version_ = 0;
  BlockShape block_shape_ = BlockShape::any;
  std::optional<Flow> flow_;
  std::optional<Arms> arms_;
  std::optional<Divergence> divergence_;
};

/// The parsed part of a module. Its analyses throw Error (timeout, cancelled).
class Unit {
 public:
  /// `depth` counts the calls between modules of `linked` that lead to this one.
  Unit(const Index& index, base::Limit limit, std::span<const Module* const> linked, int depth = 0);
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;

  /// Throws Error (bad_ptx).
  Analysed& piece(PieceId id);
  /// Null for a variable, and for a function of another module.
  Analysed* body_of(Node symbol);
  /// Frees a piece that nothing will ask for again.
  void release(PieceId id) { pieces_.erase(id); }

  /// The call graph has the symbols, and one more node for any function whose address is taken.
  Node callee_of(const Step& call) const;
  Closure<Effects>::Successors call_graph() const;

 private:
  Effects own_effects(Node symbol);
  /// Nothing unless the PTX of the link defines it.
  std::optional<Effects> imported_effects(std::string_view function);

  const Index& index_;
  base::Limit limit_;
  base::Deadline deadline_;
  std::span<const Module* const> linked_;
  int depth_;
  std::unordered_map<const Module*, std::unique_ptr<Unit>> others_;
  Mnemonics mnemonics_;
  std::unordered_map<PieceId, Analysed> pieces_;
  Closure<Effects> effects_;
  const CallEffects calls_ = [this](const Step& call) { return effects_.of(callee_of(call)); };
};

}  // namespace anysm::ptx
