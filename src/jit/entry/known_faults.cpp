#include "jit/entry/known_faults.hpp"

#include <algorithm>
#include <unordered_map>

#include "compile/object.hpp"
#include "compile/result/look_up.hpp"
#include "cuda/tool_text.hpp"
#include "jit/entry/built_with.hpp"
#include "ptx/fit.hpp"
#include "ptx/index/groups.hpp"
#include "ptx/survey/work.hpp"
#include "spec/input_kind.hpp"
#include "spec/options.hpp"

namespace anysm::jit {
namespace {

using Words = std::initializer_list<std::string_view>;

// An entry, with the inputs of its variant.
class OldEntry {
 public:
  OldEntry(const compile::BuiltModule& module, const spec::Package& package,
           const arch::Target& target, const std::vector<std::string>& declared_safe)
      : built(module),
        gpu(target.feature_sm()),
        real_gpu(target.sm),
        assume_safe(package.spec().flags.assume_safe),
        safe_kernels(declared_safe) {
    for (const spec::Variant& variant : package.spec().variants) {
      if (variant.name != module.variant) continue;
      for (const spec::Input& input : variant.inputs) inputs.push_back(&input);
    }
  }

  template <class Test>
  bool has_input(Test test) const {
    return std::ranges::any_of(inputs, [&](const spec::Input* input) { return test(*input); });
  }

  /// Whether one text of the source or of the PTX has one word of each list.
  bool mentions(Words some, Words others = {""}) const {
    const auto has_both = [&](std::string_view text) {
      const auto is_there = [&](std::string_view word) { return cuda::contains(text, word); };
      return std::ranges::any_of(some, is_there) && std::ranges::any_of(others, is_there);
    };
    return has_input([&](const spec::Input& input) {
      return std::ranges::any_of(input.forms, [&](const spec::InputForm& form) {
        if (form.kind == spec::FormKind::ptx) return has_both(spec::ptx_text(form));
        return form.kind == spec::FormKind::source &&
               (has_both(form.bytes) ||
                std::ranges::any_of(form.headers, has_both, &spec::Header::text));
      });
    });
  }

  bool uses_rule(std::string_view rule) const {
    return std::ranges::any_of(built.kernels, [&](const compile::KernelInfo& kernel) {
      return std::ranges::count(kernel.rules, rule) != 0;
    });
  }

  const compile::BuiltModule& built;
  const arch::Sm gpu;
  const arch::Sm real_gpu;
  const bool assume_safe;
  const std::vector<std::string>& safe_kernels;
  std::vector<const spec::Input*> inputs;
};

bool has_source(const spec::Input& input) { return input.source() != nullptr; }

// It let threads diverge for good below sm_70, and kept Turing's wmma on Volta.
bool is_unsound_on_old_gpu(const OldEntry& entry) {
  return entry.gpu.number < 75 && entry.built.input != compile::BuiltFrom::cubin;
}

// Source was built for a GPU below sm_70 although its threads could hang or miss each other there.
bool was_built_despite_hazard(const OldEntry& entry) {
  return std::ranges::any_of(entry.built.warnings, [](const compile::Warning& warning) {
    return cuda::contains(warning.text, "may hang or go wrong on");
  });
}

// Today's check of thread scheduling refuses or mends a kernel of its PTX that the entry has as
// written.
bool has_unseen_hazard(const OldEntry& entry) {
  if (entry.gpu.number >= 70 || entry.assume_safe || entry.built.input != compile::BuiltFrom::ptx)
    return false;
  std::unordered_map<std::string_view, const compile::KernelInfo*> served;
  for (const compile::KernelInfo& kernel : entry.built.kernels) {
    if (!kernel.refusal) served.emplace(kernel.symbol, &kernel);
  }
  return entry.has_input([&](const spec::Input& input) {
    const ptx::Goal goal{
        .sm = entry.gpu,
        .isa = {99, 0},
        .is_declared_safe = compile::kernels_named(
            spec::assembler_options(input.options).safe_kernels, entry.safe_kernels)};
    return std::ranges::any_of(input.forms, [&](const spec::InputForm& form) {
      if (form.kind != spec::FormKind::ptx) return false;
      const ptx::Module module = compile::index_ptx(form, entry.gpu);
      if (module.target().number * 10 != entry.built.cuda_arch) return false;
      ptx::Selection all = ptx::Selection::whole(module);
      all.wants_text = false;
      return std::ranges::any_of(ptx::fit(module, goal, all).kernels, [&](const ptx::Outcome& now) {
        const auto then = served.find(module.kernels()[now.kernel].name);
        if (then == served.end()) return false;
        return (now.error && now.error->code() == ANYSM_ERROR_UNSAFE_LOWERING) ||
               std::ranges::count(now.rules, "reconvergence") >
                   std::ranges::count(then->second->rules, "reconvergence");
      });
    });
  });
}

bool has_wrong_standard_headers(const OldEntry& entry) {
  return entry.has_input(has_source) && entry.mentions({"pow", "numeric_limits"});
}

bool has_pascals_scheduling(const OldEntry& entry) {
  const bool is_from_shipped_ptx =
      entry.built.input == compile::BuiltFrom::ptx ||
      (entry.built.input == compile::BuiltFrom::linked && entry.built.cuda_arch < 700);
  return entry.gpu.number >= 70 && is_from_shipped_ptx &&
         entry.has_input([&](const spec::Input& input) {
           return input.generated_ptx_for(entry.gpu) != nullptr;
         });
}

bool lacks_branch(const OldEntry& entry) {
  return entry.has_input([&](const spec::Input& input) {
    if (!has_source(input)) return false;
    const spec::ArchTests tests(input);
    if (tests.branches_beyond({entry.built.cuda_arch / 10}).empty()) return false;
    if (entry.built.split) {
      const spec::InputForm& form = input.forms.at(entry.built.split->form);
      return form.is_generated_ptx() && ptx::has_idle_kernel(compile::index_ptx(form, {}));
    }
    return std::ranges::any_of(entry.built.binaries, [&](const compile::Binary& binary) {
      if (binary.kind == compile::Binary::Kind::cubin)
        return compile::may_lack_branch(cuda::read_cubin(binary.code, "a cached cubin"), tests,
                                        entry.gpu);
      const ptx::Module module = ptx::Module::parse(binary.code, "cached PTX");
      return ptx::has_idle_kernel(module) ||
             (tests.tests_specific_features() && entry.gpu.number >= 90 &&
              module.target().suffix == 0);
    });
  });
}

// One file of a link was compiled for a newer SM, and the others were not.
bool mixes_architectures(const OldEntry& entry) {
  return entry.inputs.size() > 1 && entry.built.verdict != compile::Verdict::native &&
         entry.has_input([&](const spec::Input& input) {
           return has_source(input) && !spec::ArchTests(input).branches_beyond(entry.gpu).empty();
         });
}

// The driver got none of ptxas's options, and ptxas did not get NVRTC's --fmad.
bool dropped_options(const OldEntry& entry) {
  const compile::Compiler::Kind compiler = entry.built.compiler.kind;
  if (compiler == compile::Compiler::nvrtc || entry.built.input == compile::BuiltFrom::cubin)
    return false;
  return entry.has_input([&](const spec::Input& input) {
    return std::ranges::any_of(input.options, [&](const std::string& option) {
      return spec::changes_results(option) && !option.ends_with("fmad=true") &&
             (compiler == compile::Compiler::driver || !option.starts_with("--ptxas-options"));
    });
  });
}

bool has_wrong_lowering(const OldEntry& entry) {
  const int sm = entry.gpu.number;
  if (sm >= 90)
    return (entry.uses_rule("mbarrier") || entry.uses_rule("proxy fence")) &&
           entry.mentions({"cluster"});
  if (sm == 75) return entry.built.cuda_arch >= 800 && entry.mentions({"ldmatrix"}, {".x1", ".x2"});
  if (sm < 60 && entry.uses_rule("ordered atom") &&
      entry.mentions({"_system", "atom.sys", "global.sys"}))
    return true;
  return sm < 50 && entry.uses_rule("ordered ld/st");
}

bool dropped_grid_dependency(const OldEntry& entry) {
  return entry.real_gpu.number >= 90 && entry.uses_rule("griddepcontrol");
}

// A variable in the program's own namespace cuda, cub or thrust was taken for a constant.
bool copies_variable(const OldEntry& entry) {
  const compile::BuiltModule& built = entry.built;
  if (!built.split)
    return entry.mentions({"namespace cuda", "namespace cub", "namespace thrust"},
                          {"__device__"}) &&
           std::ranges::any_of(built.binaries, [&](const compile::Binary& binary) {
             if (binary.kind != compile::Binary::Kind::cubin) return false;
             return std::ranges::any_of(cuda::read_cubin(binary.code, "a cached cubin").variables,
                                        [&](const auto& variable) {
                                          return variable.is_user_state &&
                                                 built.find_variable(variable.name) == nullptr;
                                        });
           });
  if (!entry.mentions({"4cuda", "3cub", "6thrust"})) return false;
  const ptx::Module module =
      compile::index_ptx(entry.inputs.at(0)->forms.at(built.split->form), {});
  return std::ranges::any_of(ptx::groups(module), [&](const ptx::Group& group) {
    return !group.kernels.empty() && std::ranges::any_of(group.variables, [&](size_t variable) {
      return built.find_variable(module.variables()[variable].name) == nullptr;
    });
  });
}

struct Fault {
  uint64_t last_generation;
  bool (*is_in)(const OldEntry&);
};

constexpr Fault kFaults[] = {
    {1, is_unsound_on_old_gpu},   {1, has_wrong_standard_headers},
    {2, has_pascals_scheduling},  {2, lacks_branch},
    {2, mixes_architectures},     {2, dropped_options},
    {2, has_wrong_lowering},      {2, copies_variable},
    {2, dropped_grid_dependency}, {2, was_built_despite_hazard},
    {2, has_unseen_hazard},
};

}  // namespace

bool has_known_fault(const compile::BuiltModule& built, uint64_t generation,
                     const spec::Package& package, const arch::Target& target,
                     const std::vector<std::string>& safe_kernels) {
  if (generation >= kGeneration) return false;
  try {
    const OldEntry entry(built, package, target, safe_kernels);
    return std::ranges::any_of(kFaults, [&](const Fault& fault) {
      return generation <= fault.last_generation && fault.is_in(entry);
    });
  } catch (const std::exception&) {
    return true;  // the entry does not fit its package
  }
}

}  // namespace anysm::jit
