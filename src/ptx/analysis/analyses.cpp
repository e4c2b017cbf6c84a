#include "ptx/analysis/analyses.hpp"

#include "arch/symbols.hpp"

namespace anysm::ptx {

const Flow& Analysed::flow() {
  if (!flow_ || version_ != function.version()) {
    for (auto& one : divergences_) one.reset();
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

const Divergence& Analysed::divergence(Caution caution) {
  const Flow& current = flow();
  std::optional<Divergence>& known = divergences_.at(static_cast<size_t>(caution));
  return known ? *known : known.emplace(current, calls_, caution, has_whole_rows_);
}

void Analysed::assume_whole_rows() {
  has_whole_rows_ = true;
  for (auto& one : divergences_) one.reset();
}

Unit::Unit(const Index& index, base::Limit limit)
    : index_(index),
      deadline_(limit),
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
  if (Analysed* const body = body_of(symbol)) return effects_of(body->flow());
  if (symbol == index_.symbols.size()) return {};
  const Symbol& unseen = index_.symbols[symbol];
  if (unseen.kind != Symbol::function || unseen.is_defined) return {};
  const bool may_do_anything = !arch::is_provided_by_driver(unseen.name);
  return {.polls = may_do_anything,
          .tells_lanes_apart = true,
          .writes = may_do_anything,
          .releases = may_do_anything,
          .meets = may_do_anything};
}

}  // namespace anysm::ptx
