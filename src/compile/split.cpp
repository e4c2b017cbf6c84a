#include "compile/split.hpp"

#include "compile/assemble.hpp"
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
      flags_(flags),
      options_(spec::assembler_options(input.options)) {}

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
  // Profilers show the lines of the PTX where it has no `.loc` of its own.
  ptx::Selection selection{.keep_lines = options_.jit.line_info || options_.jit.debug_info,
                           .leaves_traps = flags_.is_image};
  for (const size_t group : groups) selection.add(groups_.at(group));
  const auto is_refused = [&](size_t kernel) { return built.kernels[kernel].refusal.has_value(); };
  std::ranges::copy_if(selection.kernels, std::back_inserter(selection.refused), is_refused);
  std::erase_if(selection.kernels, is_refused);

  AssemblerChoice choice({module_, std::move(selection), flags_, options_}, context);
  return assemble_best(choice, kLeeways, context);
}

}  // namespace anysm::compile
