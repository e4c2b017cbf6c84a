#include "ptx/assess.hpp"

#include <set>

#include "ptx/judge.hpp"

namespace anysm::ptx {

namespace {

Assessment assess_in_order(const Module& module, const Goal& goal, bool may_stop) {
  Judge judge(module.index(), goal);
  Assessment assessment;
  assessment.kernels.reserve(module.kernels().size());
  for (const SymbolId& kernel : module.index().kernel_symbols) {
    const Outcome& outcome = assessment.kernels.emplace_back(judge.outcome({&kernel, 1}));
    if (may_stop && outcome.error && outcome.error->code() == ANYSM_ERROR_UNSUPPORTED)
      return assessment;
  }
  if (!judge.limits().is_proven()) assessment.library = judge.outcome(module.index().linkable());
  return assessment;
}

}  // namespace

Assessment assess(const Module& module, const Goal& goal) {
  return assess_in_order(module, goal, false);
}

Assessment assess_while_all_run(const Module& module, const Goal& goal) {
  return assess_in_order(module, goal, true);
}

Assessment assess(const Module& module, const Goal& goal, std::span<const size_t> kernels) {
  Judge judge(module.index(), goal);
  Assessment assessment;
  for (const size_t kernel : kernels) {
    assessment.kernels.push_back(judge.outcome({&module.index().kernel_symbols.at(kernel), 1}));
  }
  return assessment;
}

std::vector<base::Error> unchecked_hazards(const Module& module, const Goal& goal) {
  const Index& index = module.index();
  Judge judge(index, goal);
  std::vector<SymbolId> roots = index.kernel_symbols;
  for (const SymbolId id : index.linkable()) roots.push_back(id);
  std::vector<base::Error> hazards;
  std::set<SymbolId> named;
  for (const SymbolId root : roots) {
    const std::optional<Obstacle> hazard = judge.unchecked_hazard(root);
    if (hazard && named.insert(hazard->symbol).second)
      hazards.push_back(refusal(index, goal, *hazard, root));
  }
  return hazards;
}

}  // namespace anysm::ptx
