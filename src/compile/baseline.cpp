#include "compile/baseline.hpp"

#include <algorithm>
#include <future>
#include <map>

#include "base/strings.hpp"
#include "compile/source/source_compiler.hpp"
#include "cuda/tool_text.hpp"
#include "ptx/fit.hpp"
#include "ptx/survey/lowest.hpp"
#include "ptx/survey/work.hpp"
#include "spec/arch_tests.hpp"
#include "spec/options.hpp"

namespace anysm::compile {
namespace {

// NVRTC 11 reaches further back, but much of today's source does not compile with it. The header
// is lowered from here anyway.
constexpr arch::Sm kBaselineSm{50};
constexpr arch::Sm kLowestBaselineTarget{35};
constexpr int kOldestOfAllAssemblers = 75;  // the lowest SM that every ptxas has

arch::Sm higher_sm(arch::Sm a, arch::Sm b) { return b.number >= a.number ? b : a; }

// Only the header goes down. Instructions are lowered on the GPUs that need it, and on no others.
Attempt<ptx::Fitted> with_lowest_header(const ptx::Module& module,
                                        const ptx::LowestRequirement& needs, bool keeps_own,
                                        const spec::Variant& variant, const spec::Input& input) {
  const cuda::JitSettings asked = spec::assembler_options(input.options).jit;
  const arch::Sm lowest =
      higher_sm(higher_sm(kLowestBaselineTarget, variant.range.lowest), needs.sm);
  // Code that may need the scheduling of sm_70 must keep saying so.
  for (const arch::Sm sm : {lowest, higher_sm(lowest, {70})}) {
    arch::Isa isa = std::max({arch::isa_of(arch::kOldestDriver), needs.isa,
                              arch::lowest_isa(sm).value_or(module.isa())});
    ptx::Goal goal{sm, isa, false, false, !asked.line_info && !asked.debug_info};
    if (keeps_own) goal = {module.target(), module.isa(), false, false, goal.drop_line_info};
    goal.trust_header = false;
    ptx::Selection all = ptx::Selection::for_linking(module);
    all.keep_lines = false;
    ptx::Fitted fitted = ptx::fit(module, goal, all);
    if (!fitted.first_refusal()) return fitted;
  }
  return base::Error(ANYSM_ERROR_UNSUPPORTED,
                     base::format("no one target fits all kernels of '{}'", module.name()),
                     "put kernels for different GPUs in different variants");
}

// What a ptxas has against the PTX under its header. Nothing also if there is none to ask.
std::optional<std::string> objection_to(const ptx::Fitted& stamped, const std::string& name,
                                        BuildContext& context) {
  for (const cuda::Tool& tool : context.tools) {
    if (tool.kind != cuda::ToolKind::ptxas || arch::isa_of(tool.version) < stamped.isa) continue;
    const arch::Sm sm = arch::release_supports(tool.version, stamped.target)
                            ? stamped.target
                            : higher_sm(stamped.target, {kOldestOfAllAssemblers});
    const cuda::Outcome outcome = context.assemble(tool, {stamped.text, name, sm, true, {"-O0"}});
    if (outcome.built()) return std::nullopt;
    if (outcome.rejection != cuda::Rejection::input) continue;
    return base::format("{} rejects the PTX of '{}':\n{}", tool.describe(), name,
                        base::indent(outcome.log, "  "));
  }
  return std::nullopt;
}

// Under the compiler's own header where the tables do not know the code, or turn out to be wrong.
Attempt<std::string> stamped_ptx(const ptx::Module& module, const ptx::LowestRequirement& needs,
                                 const spec::Variant& variant, const spec::Input& input,
                                 BuildContext& context) {
  for (bool keeps_own = !needs.unknown.empty();; keeps_own = true) {
    Attempt<ptx::Fitted> stamped = with_lowest_header(module, needs, keeps_own, variant, input);
    if (!stamped) return stamped.error();
    const std::optional<std::string> objection = objection_to(*stamped, module.name(), context);
    if (!objection) return std::move(stamped->text);
    if (!keeps_own) continue;
    return base::Error(ANYSM_ERROR_BAD_PTX, *objection,
                       "correct the source's inline PTX; if it is for newer GPUs only, make it a "
                       "variant that starts at their SM");
  }
}

// A file whose other functions need what only a host has is of no use to a link either.
bool can_stand_alone(const ptx::Module& module) {
  const std::vector<std::string_view> exports = module.exports();
  const std::vector<std::string_view> imports = module.imports();
  const auto is_for_host = [](std::string_view symbol) {
    return symbol.find("__host_only") != std::string_view::npos;
  };
  const auto is_kernel = [&](std::string_view symbol) {
    return module.find_kernel(symbol).has_value();
  };
  if (module.kernels().empty() || !module.imports_of_kernels().empty()) return false;
  return std::any_of(imports.begin(), imports.end(), is_for_host) ||
         (imports.empty() && std::all_of(exports.begin(), exports.end(), is_kernel));
}

// One source as it compiles for one SM.
struct Probe {
  arch::Sm sm;
  std::optional<CompiledSource> compiled{};
  std::string code{};  // to compare by
  std::optional<base::Error> error{};
};

// Finds the distinct PTX of one source. It is compiled for each branch that the variant's sources
// test for. NVIDIA's headers have branches too, which are found by bisection.
class PtxEmbedder {
 public:
  PtxEmbedder(const spec::ResolvedSpec& spec, const spec::Variant& variant,
              const spec::Input& input, BuildContext context)
      : variant_(variant),
        input_(input),
        instantiations_(spec::instantiations_for(variant, input, spec.instantiations)),
        context_(std::move(context)) {}

  std::vector<spec::InputForm> run() {
    probe_lowest();
    for (std::vector<arch::Sm> sms = first_sms(); probe(sms);) sms = sms_in_between();
    for (const Probe& probe : probes_) add_if_distinct(probe);
    return std::move(made_.forms);
  }

 private:
  // With a ceiling, source becomes PTX.
  BuildContext context_for(arch::Sm sm) const {
    BuildContext context = context_;
    context.target = {sm, {}, sm};
    // CUDA 12 knows sm_110 as sm_101, and defines the macros of that name.
    if (sm.number == 110)
      std::ranges::stable_sort(context.tools, std::greater(), &cuda::Tool::version);
    return context;
  }

  Probe probe_of(arch::Sm sm, CompiledSource compiled) const {
    std::string code = ptx::comparable_code(ptx::Module::parse(compiled.code, name()));
    // The same wmma has other fragments for Volta, for Turing and for Ampere.
    if (cuda::contains(code, "wmma.")) code += std::to_string(std::min(compiled.sm.number, 80));
    return {sm, std::move(compiled), std::move(code)};
  }

  // The NVRTC that takes it comes first from here on, since two never write the same PTX.
  void probe_lowest() {
    BuildContext context = context_for(higher_sm(kBaselineSm, variant_.range.lowest));
    CompiledSource lowest = SourceCompiler(input_, instantiations_, SourceUse::link, context)
                                .for_lowest_sm()
                                .or_throw();
    std::stable_partition(context_.tools.begin(), context_.tools.end(),
                          [&](const cuda::Tool& tool) { return tool.version == lowest.compiler; });
    const ptx::Module module = ptx::Module::parse(lowest.code, name());
    may_have_stub_ = ptx::has_idle_kernel(module);
    is_alone_ = variant_.inputs.size() == 1 && can_stand_alone(module);
    const arch::Sm sm = lowest.sm;
    probes_.push_back(
        probe_of(sm, without_needless_relocation(std::move(lowest), context_for(sm)).or_throw()));
  }

  // Code must be relocatable to be linked. That can double the registers of a kernel, so source
  // that shares nothing with others is compiled again as a whole program.
  Attempt<CompiledSource> without_needless_relocation(CompiledSource compiled,
                                                      BuildContext context) const {
    if (!can_stand_alone(ptx::Module::parse(compiled.code, name()))) return compiled;
    return SourceCompiler(input_, instantiations_, SourceUse::alone, context)
        .for_sm(context.target.sm);
  }

  std::vector<arch::Sm> first_sms() const {
    const Probe& lowest = probes_[0];
    std::vector<arch::Sm> sms;
    for (const spec::Input& input : variant_.inputs) {
      if (input.source() == nullptr) continue;
      for (const arch::Sm sm : spec::ArchTests(input).branches_beyond(lowest.sm)) sms.push_back(sm);
    }
    if (cuda::contains(input_.source()->bytes, "include")) sms.push_back(last_compared_sm());
    // The `a` and `f` targets from sm_100 on need a plain one to compare with.
    if (std::ranges::any_of(sms, [](arch::Sm sm) { return sm.suffix != 0; })) sms.push_back({100});
    std::erase_if(sms, [&](arch::Sm sm) { return sm.number < lowest.sm.number; });
    // Older GPUs imitate Turing's fragments, but Volta has its own.
    if (lowest.sm.number == 75 && cuda::contains(lowest.code, "wmma.")) sms.push_back({70});
    return sms;
  }

  // From sm_100 on NVRTC has another optimiser, so its PTX is never the same as before.
  arch::Sm last_compared_sm() const {
    const int highest = variant_.range.highest.number;
    return {highest == 0 ? 90 : std::min(highest, 90)};
  }

  // One between each two neighbours whose code differs.
  std::vector<arch::Sm> sms_in_between() const {
    std::vector<arch::Sm> sms;
    for (size_t next = 1; next < probes_.size(); ++next) {
      const Probe& low = probes_[next - 1];
      const Probe& high = probes_[next];
      if (high.sm.suffix != 0 || high.error || low.code == high.code ||
          !cuda::contains(input_.source()->bytes, "include")) {
        continue;
      }
      const auto* first = std::ranges::upper_bound(kFeatureSms, low.sm.number);
      const auto* last = std::ranges::lower_bound(kFeatureSms, std::min(high.sm.number, 91));
      if (first < last) sms.push_back({first[(last - first) / 2]});
    }
    return sms;
  }

  // False if none of them is new.
  bool probe(const std::vector<arch::Sm>& sms) {
    std::map<std::string, std::future<Probe>> running;
    for (const arch::Sm sm : sms) {
      // A stub's body may be for an SM that the variant is not meant for.
      const bool is_wanted =
          variant_.range.contains(sm) || (may_have_stub_ && sm.number > probes_[0].sm.number);
      if (!is_wanted || std::ranges::count(probes_, sm, &Probe::sm) != 0 ||
          running.contains(sm.name())) {
        continue;
      }
      running[sm.name()] = std::async(std::launch::async, [this, sm] { return compile_for(sm); });
    }
    for (auto& item : running) probes_.push_back(item.second.get());
    // The lowest stays first: it is the one for GPUs that no other runs on.
    std::sort(probes_.begin() + 1, probes_.end(), [](const Probe& a, const Probe& b) {
      const auto rank = [](arch::Sm sm) {
        return std::tuple(sm.suffix != 0, -sm.suffix, sm.number);
      };
      return rank(a.sm) < rank(b.sm);
    });
    return !running.empty();
  }

  Probe compile_for(arch::Sm sm) const {
    BuildContext context = context_for(sm);
    if (is_alone_) {
      Attempt<CompiledSource> whole =
          SourceCompiler(input_, instantiations_, SourceUse::alone, context).for_sm(sm);
      if (!whole) return {.sm = sm, .error = whole.error()};
      if (ptx::Module::parse(whole->code, name()).imports_of_kernels().empty())
        return probe_of(sm, std::move(*whole));
    }
    Attempt<CompiledSource> compiled =
        SourceCompiler(input_, instantiations_, SourceUse::link, context).for_sm(sm);
    if (compiled) compiled = without_needless_relocation(std::move(*compiled), context);
    return compiled ? probe_of(sm, std::move(*compiled))
                    : Probe{.sm = sm, .error = compiled.error()};
  }

  // A branch that cannot be had is no error: older GPUs run all the same, and so do newer ones
  // unless a kernel is a stub without it.
  void add_if_distinct(const Probe& probe) {
    const spec::InputForm* serving = made_.generated_ptx_for(probe.sm);
    const size_t index = serving == nullptr ? 0 : serving - made_.forms.data();
    const bool is_served = serving != nullptr && arch::ptx_runs_on(serving->sm, probe.sm);
    if (is_served && probe.code == codes_[index]) {
      if (probe.compiled->sm != probe.sm) made_.forms[index].origin = spec::Origin::one_branch;
      return;
    }
    Attempt<spec::InputForm> form = probe.error ? *probe.error : form_of(probe);
    if (form) {
      if (is_served && form->bytes == serving->bytes) return;
      made_.forms.push_back(std::move(*form));
      return codes_.push_back(probe.code);
    }
    if (serving == nullptr) throw base::Error(form.error());
    const bool is_not_for_that_sm = probe.error && probe.error->code() == ANYSM_ERROR_UNSUPPORTED;
    if (!is_served || is_not_for_that_sm ||
        !spec::ArchTests(input_).tell_apart(serving->sm, probe.sm))
      return;
    made_.forms[index].origin = spec::Origin::one_branch;
    context_.log.warn_once("no branch " + name(),
                           base::format("'{}' has no PTX for {}, so such a GPU gets that of {}: {}",
                                        input_.source()->name, probe.sm.name(), serving->sm.name(),
                                        form.error().what()));
  }

  Attempt<spec::InputForm> form_of(const Probe& probe) const {
    BuildContext context = context_for(probe.sm);
    CompiledSource compiled = *probe.compiled;
    const ptx::Module module = ptx::Module::parse(std::move(compiled.code), name());
    Attempt<std::string> text =
        stamped_ptx(module, ptx::lowest_requirement(module), variant_, input_, context);
    if (!text) return text.error();
    return spec::InputForm{
        spec::FormKind::ptx,
        name(),
        std::move(*text),
        compiled.sm,
        {},
        std::move(compiled.instances),
        std::move(compiled.kernel_types),
        compiled.sm == probe.sm ? spec::Origin::every_branch : spec::Origin::one_branch};
  }

  std::string name() const { return input_.source()->name + ".ptx"; }

  const spec::Variant& variant_;
  const spec::Input& input_;
  std::vector<std::string> instantiations_;
  BuildContext context_;
  std::vector<Probe> probes_;
  bool may_have_stub_ = false;
  bool is_alone_ = false;  // no link needs it, so one compile for each SM will do
  spec::Input made_;
  std::vector<std::string> codes_;  // of the forms that were made
};

}  // namespace

void add_baseline_ptx(spec::ResolvedSpec& spec, BuildContext context) {
  avoid_cuda_11(context.tools);
  for (spec::Variant& variant : spec.variants) {
    for (spec::Input& input : variant.inputs) {
      if (input.source() == nullptr) continue;
      std::vector<spec::InputForm> forms = PtxEmbedder(spec, variant, input, context).run();
      std::erase_if(input.forms, std::mem_fn(&spec::InputForm::is_generated_ptx));
      std::ranges::move(forms, std::back_inserter(input.forms));
    }
  }
}

}  // namespace anysm::compile
