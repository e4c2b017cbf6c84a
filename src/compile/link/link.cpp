#include "compile/link/link.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/assemble.hpp"
#include "compile/block_limits.hpp"
#include "compile/link/toolkit_libraries.hpp"
#include "compile/newest_isa.hpp"
#include "compile/result/list_contents.hpp"
#include "cuda/binary/fatbin.hpp"
#include "cuda/tools/nvjitlink.hpp"

namespace anysm::compile {
namespace {

// The objects as a linker takes them, and what lowering did to the kernels of those that are PTX.
struct LinkInputs {
  cuda::LinkJob job;
  BuiltModule before;
  std::vector<KernelOutcome> outcomes;
  ptx::Outcome library;             // of all exports
  bool has_device_runtime = false;  // the toolkit's, not a copy among the objects
};

void add_ptx_input(const Object& object, const ptx::Fitted& fitted, const BuildContext& context,
                   LinkInputs& inputs) {
  list_contents(*object.ptx, 0, inputs.before);
  std::ranges::move(outcomes_of(*object.ptx, fitted), std::back_inserter(inputs.outcomes));
  std::ranges::copy(fitted.library.rules, std::back_inserter(inputs.library.rules));
  inputs.library.needs.merge(fitted.library.needs);
  if (fitted.target.suffix != 0) inputs.job.sm = assembler_sm(fitted, context);
  inputs.job.inputs.push_back({cuda::LinkKind::ptx, object.form->name, fitted.text});
}

LinkInputs gather_inputs(const Plan& plan, const BuildContext& context) {
  LinkInputs inputs;
  inputs.job.sm = context.target.sm;
  for (size_t at = 0; at < plan.ptx.size(); ++at) {
    const Object* const object = plan.branches.objects[at];
    const std::string& name = object->form->name;
    if (object->ptx) {
      add_ptx_input(*object, *plan.ptx[at]->fitted, context, inputs);
    } else if (!object->cubin) {
      if (object->sm.suffix != 0) inputs.job.sm = object->sm;
      const bool fat = cuda::sniff(object->binary) == cuda::BinaryKind::fatbin;
      inputs.job.inputs.push_back(
          {fat ? cuda::LinkKind::fatbin : cuda::LinkKind::ltoir, name, object->binary});
    } else if (object->cubin->relocatable) {
      list_contents(*object->cubin, 0, inputs.before);
      inputs.job.inputs.push_back({cuda::LinkKind::cubin, name, object->binary});
    } else {
      throw base::Error(ANYSM_ERROR_LINK,
                        base::format("'{}' is a finished cubin, which cannot be linked", name),
                        "compile it with -rdc=true, or give its PTX");
    }
    for (const spec::Instance& instance : object->instances) {
      if (!object->ptx) inputs.job.expected_kernels.push_back(instance.symbol);
    }
  }
  inputs.before.take_outcomes(inputs.outcomes);
  for (const KernelInfo& kernel : inputs.before.kernels) {
    if (!kernel.refusal) inputs.job.expected_kernels.push_back(kernel.symbol);
  }
  return inputs;
}

Binary link_by_nvjitlink(const cuda::Tool& tool, cuda::LinkJob job,
                         const spec::AssemblerOptions& options, BuildContext& context) {
  job.options = options.for_nvjitlink();
  const auto is_packed_ir = [](const cuda::LinkInput& input) {
    return input.kind == cuda::LinkKind::fatbin;
  };
  if (std::ranges::any_of(job.inputs, is_packed_ir)) job.options.emplace_back("-lto");
  context.record.note_use(tool);
  cuda::Outcome outcome = context.link(tool, std::move(job));
  if (!outcome.built()) {
    throw base::Error(
        ANYSM_ERROR_LINK,
        base::format("{} cannot link the inputs:\n{}", tool.describe(),
                     base::indent(outcome.log, "  ")),
        "define each symbol once; LTO-IR needs an nvJitLink of its own CUDA major, and no older");
  }
  return cubin_binary(std::move(outcome.code), Compiler::of(tool), outcome.usage);
}

Binary link_by_driver(cuda::LinkJob job, const spec::AssemblerOptions& options,
                      BuildContext& context) {
  std::vector<cuda::DriverLinkInput> inputs;
  for (cuda::LinkInput& input : job.inputs) {
    const bool is_ptx = input.kind == cuda::LinkKind::ptx;
    if (!context.driver_link || (!is_ptx && input.kind != cuda::LinkKind::cubin)) {
      throw context.lack_of(cuda::ToolKind::nvjitlink);
    }
    if (is_ptx && !options.extra.empty()) {
      const Binary ptx{
          .kind = Binary::Kind::ptx, .code = std::move(input.bytes), .jit = options.for_driver()};
      inputs.push_back({cuda::kJitFatbin, input.name, ptx.wrapped_for_driver()});
    } else {
      inputs.push_back(
          {is_ptx ? cuda::kJitPtx : cuda::kJitCubin, input.name, std::move(input.bytes)});
    }
  }
  return cubin_binary(context.driver_link(inputs, options.jit),
                      {Compiler::driver, context.target.driver.value_or(arch::Cuda{})});
}

// Takes the kernels from what the linker really made, since it may drop one and report success.
void list_linked(Binary& binary, const LinkInputs& inputs, BuiltModule& built) {
  if (binary.code.empty()) {  // linked on trust
    built.kernels = inputs.before.kernels;
  } else {
    list_contents(cuda::read_cubin(binary.code, "the linked module"), 0, built);
    if (inputs.has_device_runtime) hide_device_runtime(built);
  }
  std::vector<KernelInfo>& kernels = built.kernels;
  for (const KernelInfo& before : inputs.before.kernels) {
    const auto found = std::find_if(kernels.begin(), kernels.end(), [&](const KernelInfo& kernel) {
      return kernel.symbol == before.symbol;
    });
    if (found != kernels.end()) {
      found->parameters = before.parameters;
      found->refusal = before.refusal;
    } else if (before.refusal) {
      kernels.push_back(before);
    } else {
      throw base::Error(ANYSM_ERROR_LINK,
                        base::format("the linker lost the kernel '{}'", before.display_name()),
                        "link with a newer nvJitLink");
    }
  }
  // Any kernel may call any export.
  std::map<std::string_view, const KernelOutcome*> own;
  for (const KernelOutcome& outcome : inputs.outcomes) own[outcome.symbol] = &outcome;
  for (KernelInfo& kernel : kernels) {
    kernel.rules.clear();
    const auto found = own.find(kernel.symbol);
    KernelOutcome outcome = found != own.end() ? *found->second : KernelOutcome{kernel.symbol};
    outcome.rules.insert(outcome.rules.begin(), inputs.library.rules.begin(),
                         inputs.library.rules.end());
    outcome.needs.merge(inputs.library.needs);
    if (!outcome.rules.empty()) binary.outcomes.push_back(std::move(outcome));
  }
}

void add_toolkit_libraries(const std::set<std::string>& symbols, const cuda::Tool* linker,
                           arch::Isa isa, BuildContext& context, LinkInputs& inputs) {
  cuda::LinkJob& job = inputs.job;
  std::vector<std::string> functions;
  std::copy_if(symbols.begin(), symbols.end(), std::back_inserter(functions), is_of_libdevice);
  if (!functions.empty()) {
    const ptx::Module module = ptx::Module::parse(libdevice_ptx(functions, context), "libdevice");
    const ptx::Goal goal{context.target.feature_sm(), isa};
    job.inputs.push_back({cuda::LinkKind::ptx, module.name(),
                          ptx::fit(module, goal, ptx::Selection::for_linking(module)).text});
  }
  if (functions.size() == symbols.size()) return;
  if (linker == nullptr) throw context.lack_of(cuda::ToolKind::nvjitlink);
  job.inputs.push_back(device_runtime(*linker));
  inputs.has_device_runtime = true;
}

cuda::Outcome link_as_written(Plan plan, const cuda::Tool& tool, int sm,
                              const spec::AssemblerOptions& options, BuildContext& context) {
  if (tool.kind != cuda::ToolKind::nvjitlink)
    return cuda::rejected(cuda::Rejection::input, "it does not link");
  arch::Sm target{sm};
  for (std::optional<PtxPlan>& part : plan.ptx) {
    if (!part) continue;
    part->fitted = std::make_shared<ptx::Fitted>(
        fit_as_written(*part->job, part->job->selection, sm, tool, context));
    target.suffix = std::max(target.suffix, part->fitted->target.suffix);
  }
  cuda::LinkJob job = gather_inputs(plan, context).job;
  job.sm = target;
  job.options = options.for_nvjitlink();
  return context.link(tool, std::move(job));
}

// Nothing if the kernels of `linked` take every block that they took as written.
std::optional<Plan> with_block_limits(const Plan& plan, const std::string& linked,
                                      const spec::AssemblerOptions& options,
                                      BuildContext& context) {
  std::optional<Plan> limited;
  std::map<std::pair<const cuda::Tool*, int>, cuda::Outcome> originals;
  const BuildOriginal original = [&](const cuda::Tool& tool, int sm) {
    const auto [place, is_new] = originals.try_emplace({&tool, sm});
    if (is_new) place->second = link_as_written(plan, tool, sm, options, context);
    return place->second;
  };
  std::optional<cuda::Cubin> cubin;
  for (size_t at = 0; at < plan.ptx.size() && !linked.empty(); ++at) {
    if (!plan.ptx[at] || !may_need_block_limits(*plan.ptx[at])) continue;
    if (!cubin) cubin = cuda::read_cubin(linked, "the linked module");
    BlockLimits limits = block_limits(*plan.ptx[at], &*cubin, context, original);
    if (limits.empty()) continue;
    if (!limited) limited = plan;
    limited->ptx[at] = within_limits(*plan.ptx[at], std::move(limits), context);
  }
  return limited;
}

}  // namespace

// NVIDIA promises nothing for a cubin of a newer major than the linker's, but the linker takes it.
Assembler choose_linker(const Objects& objects, BuildContext& context) {
  int newest_cubin = 0;
  for (const Object* object : objects) {
    if (object->cubin) newest_cubin = std::max(newest_cubin, object->compiler.version.major);
  }
  for (const cuda::Tool* tool : context.candidates(cuda::ToolKind::nvjitlink)) {
    if (tool->version.major >= newest_cubin && context.supports(*tool, context.target.sm))
      return {tool, newest_isa(tool, context), Compiler::of(*tool)};
  }
  if (newest_cubin != 0 && !context.driver_link &&
      !context.candidates(cuda::ToolKind::nvjitlink).empty()) {
    throw base::Error(ANYSM_ERROR_COMPILER_TOO_OLD,
                      base::format("no nvJitLink here links cubins of CUDA {} for {}", newest_cubin,
                                   context.target.sm.name()),
                      "install that CUDA's nvJitLink, or give PTX in place of the cubins");
  }
  return {nullptr, newest_isa(nullptr, context), {Compiler::driver}};
}

BuiltModule link(const Plan& plan, const spec::BuildFlags& flags, BuildContext& context) {
  const Objects& objects = plan.branches.objects;
  const cuda::Tool* tool = plan.linker.tool;
  const std::set<std::string> from_toolkit = check_symbols_behind_lto(objects, context);
  std::vector<std::string> all_options;
  for (const Object* object : objects) {
    for (const std::string& option : object->input->options) {
      if (std::ranges::count(all_options, option) == 0) all_options.push_back(option);
    }
  }
  const spec::AssemblerOptions options = spec::assembler_options(all_options);
  if (flags.lto && std::none_of(objects.begin(), objects.end(), std::mem_fn(&Object::is_lto_ir))) {
    context.record.wanted_tool = true;
    context.log.warn_once("no LTO",
                          "linking without link-time optimisation, which needs source or LTO-IR, "
                          "and an NVRTC and an nvJitLink of one CUDA major");
  }
  const auto link_once = [&](const Plan& fitted) {
    LinkInputs inputs = gather_inputs(fitted, context);
    add_toolkit_libraries(from_toolkit, tool, plan.linker.isa, context, inputs);
    Binary binary = tool != nullptr
                        ? link_by_nvjitlink(*tool, std::move(inputs.job), options, context)
                        : link_by_driver(std::move(inputs.job), options, context);
    BuiltModule built;
    list_linked(binary, inputs, built);
    built.binaries.push_back(std::move(binary));
    return built;
  };
  BuiltModule built = link_once(plan);
  if (const std::optional<Plan> limited =
          with_block_limits(plan, built.binaries[0].code, options, context)) {
    // The linker rejects a limit that a function of another input exceeds.
    if (Attempt<BuiltModule> again = attempt([&] { return Attempt(link_once(*limited)); }))
      return std::move(*again);
  }
  return built;
}

std::string link_on_trust(const std::vector<cuda::DriverLinkInput>& /*inputs*/,
                          const cuda::JitSettings& /*settings*/) {
  return {};
}

}  // namespace anysm::compile
