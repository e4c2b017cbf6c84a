#include "ptx/safety/dependence.hpp"

namespace anysm::ptx {

StepSet sources_of(const Flow& flow, const BlockSet& blocks, const Values& values,
                   const std::function<bool(const Step&)>& passes) {
  StepSet sources;
  for (Values pending = values; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (const StepId id : flow.values()[value].writers) {
      const Step& writer = flow.steps()[id];
      if (!blocks.contains(writer.block) || !sources.insert(id).second || !passes(writer)) continue;
      pending.insert(pending.end(), writer.reads.begin(), writer.reads.end());
    }
  }
  return sources;
}

StepSet influence_of(const Flow& flow, const BlockSet& blocks, StepId origin) {
  StepSet reached{origin};
  std::vector<StepId> pending{origin};
  const auto add = [&](StepId id) {
    if (blocks.contains(flow.steps()[id].block) && reached.insert(id).second) pending.push_back(id);
  };
  while (!pending.empty()) {
    const Step& step = flow.steps()[pending.back()];
    pending.pop_back();
    for (const ValueId value : step.writes) {
      for (const StepId reader : flow.values()[value].readers) add(reader);
    }
    if (flow.branch_of(step.block) != &step) continue;
    for (const BlockId block : flow.graph().region(step.block)) {
      for (StepId id = flow.blocks()[block].begin; id < flow.blocks()[block].end; ++id) add(id);
    }
  }
  return reached;
}

}  // namespace anysm::ptx
