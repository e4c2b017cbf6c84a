// The input is PTX, and then one byte that picks the goal.
#include <array>

#include "base/text.hpp"
#include "fuzz/target.hpp"
#include "lowering/forms/forms.hpp"
#include "ptx/fit.hpp"
#include "ptx/survey/lowest.hpp"
#include "ptx/survey/variables.hpp"

namespace anysm::fuzz {
namespace {

ptx::Goal goal_from(unsigned char choice) {
  static const std::array<ptx::Goal, 8> kGoals{{{{50}, {8, 8}},
                                                {{61}, {6, 4}},
                                                {{35}, {7, 8}},
                                                {{70}, {7, 0}},
                                                {{75}, {9, 0}},
                                                {{86}, {7, 4}},
                                                {{90}, {8, 0}},
                                                {{120}, {9, 0}}}};
  ptx::Goal goal = kGoals[choice % 8];
  goal.assume_safe = (choice & 8) != 0;
  goal.drop_line_info = (choice & 16) != 0;
  goal.trust_header = (choice & 32) != 0;
  goal.lower = (choice & 64) == 0;
  return goal;
}

void check_partition(const ptx::Module& module, const std::vector<ptx::Group>& groups) {
  std::vector<int> uses(module.kernels().size());
  for (const ptx::Group& group : groups) {
    for (const size_t kernel : group.kernels) ++uses.at(kernel);
  }
  require(uses == std::vector(uses.size(), 1), "each kernel is in exactly one group");
}

void run_ptx(std::string_view input) {
  if (input.empty()) return;
  const auto choice = static_cast<unsigned char>(input.back());
  input.remove_suffix(1);
  const ptx::Goal goal = goal_from(choice);
  const auto module = ptx::Module::parse(base::clean_text(std::string(input), "k.ptx"), "k.ptx");
  const std::vector<ptx::Group> groups = ptx::groups(module);
  check_partition(module, groups);
  module.exports();
  module.weak_exports();
  module.imports();
  ptx::unwritten_variables(module);

  ptx::Selection selection = ptx::Selection::for_linking(module);
  if (choice >= 128) {
    ptx::lowest_requirement(module);
    selection = {};
    if (!groups.empty()) selection.add(groups.back());
  }
  ptx::Selection all = ptx::Selection::for_linking(module);
  all.wants_text = false;
  all.is_linked = selection.is_linked;  // a linked kernel cannot spill
  const ptx::Fitted assessment = ptx::fit(module, goal, all);
  const ptx::Fitted fitted = ptx::fit(module, goal, selection);
  for (const ptx::Outcome& outcome : fitted.kernels) {
    require(outcome.error.has_value() == assessment.kernels.at(outcome.kernel).error.has_value(),
            "a kernel is refused alone if and only if it is with all the others");
  }
}

Seeds ptx_seeds() {
  Seeds seeds;
  for (const std::string& text : samples({"ptx", "tests"}, ".ptx")) {
    for (const char choice : {'\x01', '\x16', '\x80'}) seeds.push_back(text + choice);
  }
  for (const test::Form& form : test::all_forms()) {
    seeds.push_back(test::module_of({form}) + static_cast<char>(seeds.size() % 16));
  }
  return seeds;
}

}  // namespace

const Target kPtx{"ptx", run_ptx, ptx_seeds};

}  // namespace anysm::fuzz
