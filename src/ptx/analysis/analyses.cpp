#include "ptx/analysis/analyses.hpp"

#include "arch/symbols.hpp"

namespace anysm::ptx {

const Flow& Analysed::flow() {
  if (!flow_ || version_ != function.version()) {
    divergence_.reset();
    arms_.reset();
    flow_.emplace(function, deadline_);
    version_ = function.version();
  }
  return *flow_;
}

Arms& Analysed::arms() {
  const Graph& graph = flow().graph();
  return arms_ ? *arms_ : arms_.emplace(graph);
}

const Divergence& Analysed::divergence() {
  const Flow& current = flow();
  return divergence_ ? *divergence_ : divergence_.emplace(current, calls_, block_shape_);
}

void Analysed::assume(BlockShape shape) {
  block_shape_ = shape;
  divergence_.reset();
}

Unit::Unit(const Index& index, base::Limit limit, std::span<const Module* const> linked, int depth)
    : index_(index),
      limit_(limit),
      deadline_(limit),
      linked_(linked),
      depth_(depth),
      effects_(call_graph(), [this](Node symbol) { return own_effects(symbol); }) {}

Analysed& Unit::piece(PieceId id) {
  return pieces_.try_emplace(id, index_, index_.pieces[id], mnemonics_, calls_, deadline_)
      .first->second;
}

Analysed* Unit::body_of(Node symbol) {
  if (symbol == index_.symbols.size()) return nullptr;
  for (const PieceId id : index_.symbols[symbol].pieces) {
    if (index_.pieces[id].has_body()) return &piece(id);
  }
  return nullptr;
}

Node Unit::callee_of(const Step& call) const {
  const bool is_direct = call.callee != nullptr && call.callee->kind == Name::symbol;
  return is_direct ? index_.symbol_ids.at(call.callee->text)
                   : static_cast<Node>(index_.symbols.size());
}

Closure<Effects>::Successors Unit::call_graph() const {
  return [&symbols = index_.symbols](Node node) {
    const auto any_function = static_cast<Node>(symbols.size());
    std::vector<Node> next;
    if (node != any_function) {
      next = symbols[node].references;
      if (symbols[node].calls_indirectly) next.push_back(any_function);
      return next;
    }
    for (Node id = 0; id < any_function; ++id) {
      if (symbols[id].is_address_taken) next.push_back(id);
    }
    return next;
  };
}

Effects Unit::own_effects(Node symbol) {
  constexpr Effects kAnything{
      .polls = true, .tells_lanes_apart = true, .writes = true, .releases = true, .meets = true};
  if (Analysed* const body = body_of(symbol)) return effects_of(body->flow());
  // A function that another module calls may be given the address of any function of the link.
  if (symbol == index_.symbols.size()) return depth_ > 0 ? kAnything : Effects();
  const Symbol& unseen = index_.symbols[symbol];
  if (unseen.kind != Symbol::function || unseen.is_defined) return {};
  if (arch::is_provided_by_driver(unseen.name)) return {.tells_lanes_apart = true};
  return imported_effects(unseen.name).value_or(kAnything);
}

std::optional<Effects> Unit::imported_effects(std::string_view function) {
  constexpr int kDeepest = 3;  // modules may call each other in a circle
  if (depth_ == kDeepest) return std::nullopt;
  std::optional<Effects> effects;
  for (const Module* module : linked_) {
    const Index& index = module->index();
    const Symbol* found = index.find(function);
    if (found == nullptr || !found->is_defined || found->linkage == Symbol::internal) continue;
    std::unique_ptr<Unit>& unit = others_[module];
    if (!unit) unit = std::make_unique<Unit>(index, limit_, linked_, depth_ + 1);
    if (!effects) effects = Effects{.tells_lanes_apart = true};
    effects->merge(unit->effects_.of(index.symbol_ids.at(function)));
  }
  return effects;
}

}  // namespace anysm::ptx
