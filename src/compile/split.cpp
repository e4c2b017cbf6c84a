#include "compile/split.hpp"

#include "compile/object.hpp"
#include "spec/input_kind.hpp"

namespace anysm::compile {
namespace {

// Starting an assembler costs about what 5 KB of PTX does. At this size that is small change, and
// a module of a megabyte still has work for 16 cores.
constexpr size_t kBatchBytes = 40 << 10;

}  // namespace

SplitPtx::SplitPtx(std::shared_ptr<const ptx::Module> module, std::vector<ptx::Group> groups,
                   const spec::Input& input, const spec::BuildFlags& flags)
    : module_(std::move(module)),
      groups_(std::move(groups)),
      job_{*module_, flags, spec::assembler_options(input.options), false} {}

std::shared_ptr<const SplitPtx> SplitPtx::reopen(const spec::ResolvedSpec& spec,
                                                 const BuiltModule& built, arch::Sm gpu) {
  const spec::Input& input = spec.variants.at(built.split->variant).inputs.at(0);
  const spec::InputForm& form = input.forms.at(built.split->form);
  auto module = std::make_shared<ptx::Module>(index_ptx(form, gpu));
  std::vector<ptx::Group> groups = ptx::groups(*module);
  return std::make_shared<SplitPtx>(std::move(module), std::move(groups), input, spec.flags);
}

std::vector<size_t> SplitPtx::assign_groups(BuiltModule& built) const {
  std::vector<size_t> group_of_variable(module_->variables().size());
  std::vector<size_t> batch_ends;
  size_t bytes = 0;
  for (size_t group = 0; group < groups_.size(); ++group) {
    for (const size_t kernel : groups_[group].kernels) built.kernels[kernel].group = group;
    for (const size_t variable : groups_[group].variables) group_of_variable[variable] = group;
    bytes += groups_[group].size;
    if (bytes < kBatchBytes && group + 1 < groups_.size()) continue;
    batch_ends.push_back(group + 1);
    bytes = 0;
  }
  auto listed = built.variables.begin();
  for (size_t variable = 0; variable < group_of_variable.size(); ++variable) {
    if (module_->variables()[variable].is_state) (listed++)->group = group_of_variable[variable];
  }
  return batch_ends;
}

Binary SplitPtx::build(const BuiltModule& built, const std::vector<size_t>& groups,
                       BuildContext& context) const {
  ptx::Selection selection;
  for (const size_t group : groups) selection.add(groups_.at(group));
  selection.refuse([&](size_t kernel) { return built.kernels[kernel].refusal.has_value(); },
                   job_.flags.is_image);
  // Profilers show the lines of the PTX where it has no `.loc` of its own.
  selection.keep_lines = job_.options.jit.line_info || job_.options.jit.debug_info;
  return assemble(job_, selection, context);
}

}  // namespace anysm::compile
