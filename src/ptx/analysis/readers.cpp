// Finds the steps that read each value, and which write they see where that is plain.
#include <algorithm>
#include <map>

#include "ptx/analysis/flow.hpp"

namespace anysm::ptx {
namespace {

// A register's first write, and the position up to which no other can have happened.
struct FirstWrite {
  StepId step = 0;
  uint32_t end = 0;
};

class ReaderFinder {
 public:
  ReaderFinder(const Graph& graph, std::vector<Step>& steps, std::vector<Value>& values)
      : graph_(graph), steps_(steps), values_(values), earliest_(graph.size(), kNoNode) {
    for (const BlockId block : graph.order()) {
      const BlockId loop = graph.outer_loop(block);
      earliest_[block] = loop == kNoNode ? graph.position(block) : earliest_[loop];
    }
    for (const Value& value : values) first_writes_.push_back(first_write_of(value));
    last_writes_.assign(values.size(), kNoNode);
  }

  void connect(StepId id) {
    Step& step = steps_[id];
    const auto narrow = [&](ValueId& value) { value = as_read_in(value, step.block); };
    for (size_t at = step.writes.empty() ? 0 : 1; at < step.operands.size(); ++at)
      std::for_each(step.operands[at].begin(), step.operands[at].end(), narrow);
    for (Values* values : {&step.reads, &step.arguments})
      std::for_each(values->begin(), values->end(), narrow);
    if (step.guard) narrow(*step.guard);
    for (const ValueId value : step.reads) values_[value].readers.push_back(id);
    for (const ValueId value : step.writes) {
      if (value < last_writes_.size()) last_writes_[value] = id;
    }
  }

 private:
  FirstWrite first_write_of(const Value& value) const {
    FirstWrite first;
    uint32_t start = kNoNode;
    first.end = kNoNode;
    for (const StepId id : value.writers) {
      const uint32_t at = earliest_[steps_[id].block];
      first.end = std::min(first.end, std::max(at, start));
      if (at < start) first.step = id;
      start = std::min(start, at);
    }
    const bool is_ever_written = start != kNoNode;  // not if all its writers are dead code
    return value.is_input || value.writers.size() < 2 || !is_ever_written ? FirstWrite() : first;
  }

  // Not under a guard, and not one element of a vector or a slot.
  static bool replaces_all(const Step& write) {
    return !write.guard && !write.is("st") &&
           write.instruction.operands[0].text.find('.') == std::string_view::npos;
  }

  ValueId as_read_in(ValueId value, BlockId block) {
    if (values_[value].writers.size() < 2 || !graph_.has(block)) return value;
    StepId write = last_writes_[value];
    if (write == kNoNode || steps_[write].block != block) {
      if (graph_.position(block) >= first_writes_[value].end) return value;
      write = first_writes_[value].step;
    }
    if (!replaces_all(steps_[write])) return value;
    const auto [place, is_new] =
        narrowed_.try_emplace({write, value}, static_cast<ValueId>(values_.size()));
    if (is_new) {
      steps_[write].writes.push_back(place->second);
      values_.push_back(
          {.name = values_[value].name, .is_wide = values_[value].is_wide, .writers = {write}});
    }
    return place->second;
  }

  const Graph& graph_;
  std::vector<Step>& steps_;
  std::vector<Value>& values_;
  std::vector<uint32_t> earliest_;  // by block: the first position that may run after it
  std::vector<FirstWrite> first_writes_;
  std::vector<StepId> last_writes_;  // so far, in the text
  std::map<std::pair<StepId, ValueId>, ValueId> narrowed_;
};

}  // namespace

void connect_readers(const Graph& graph, std::vector<Step>& steps, std::vector<Value>& values) {
  ReaderFinder finder(graph, steps, values);
  for (StepId id = 0; id < steps.size(); ++id) finder.connect(id);
}

}  // namespace anysm::ptx
