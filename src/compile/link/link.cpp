#include "compile/link/link.hpp"

#include <algorithm>

#include "base/strings.hpp"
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
  std::vector<std::string> library_rules;
  bool has_device_runtime = false;  // the toolkit's, not a copy among the objects
};

void add_ptx_input(const Object& object, const PtxJob& job, const ptx::Goal& goal, Pass pass,
                   const BuildContext& context, LinkInputs& inputs) {
  const ptx::Assessment assessment = ptx::assess(job.module, goal);
  if (auto error = obstacle(assessment, pass)) throw base::Error(*error);
  // A function that is left out fails the link if a kernel needs it. An image has many that none
  // does.
  if (assessment.library.error && !job.flags.is_image) throw base::Error(*assessment.library.error);
  list_contents(job.module, assessment, 0, inputs.before);
  const std::vector<std::string>& rules = assessment.library.rules;
  inputs.library_rules.insert(inputs.library_rules.end(), rules.begin(), rules.end());
  ptx::Selection selection = ptx::Selection::for_linking(job.module);
  selection.refuse([&](size_t kernel) { return assessment.kernels[kernel].error.has_value(); },
                   job.flags.is_image);
  ptx::Prepared prepared = ptx::prepare(job.module, goal, selection);
  if (prepared.target.suffix != 0) inputs.job.sm = assembler_sm(prepared, context);
  inputs.job.inputs.push_back({cuda::LinkKind::ptx, object.form->name, std::move(prepared.text)});
}

LinkInputs gather_inputs(const Objects& objects, const spec::BuildFlags& flags, arch::Isa isa,
                         bool has_linker, Pass pass, const BuildContext& context) {
  LinkInputs inputs;
  inputs.job.sm = context.target.sm;
  for (const Object* object : objects) {
    const std::string& name = object->form->name;
    if (object->ptx) {
      PtxJob job = object->ptx_job(flags, pass);
      job.trust_header &= has_linker;  // the driver's rejection would come too late
      add_ptx_input(*object, job, job.goal(context, isa, pass), pass, context, inputs);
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
  return cubin_binary(std::move(outcome.code), {cuda::tool_name(tool.kind), tool.version},
                      outcome.usage);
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
                      {kDriverCompiler, context.target.driver.value_or(arch::Cuda{})});
}

// Takes the kernels from what the linker really made, since it may drop one and report success.
void list_linked(const Binary& binary, const LinkInputs& inputs, BuiltModule& built) {
  if (binary.code.empty()) {  // linked on trust
    built.kernels = inputs.before.kernels;
  } else {
    list_contents(cuda::read_cubin(binary.code, "the linked module"), 0, built);
    if (inputs.has_device_runtime) hide_device_runtime(built);
  }
  std::vector<KernelInfo>& kernels = built.kernels;
  for (KernelInfo& kernel : kernels) kernel.rules = inputs.library_rules;
  for (const KernelInfo& before : inputs.before.kernels) {
    const auto found = std::find_if(kernels.begin(), kernels.end(), [&](const KernelInfo& kernel) {
      return kernel.symbol == before.symbol;
    });
    if (found != kernels.end()) {
      found->parameters = before.parameters;
      found->refusal = before.refusal;
      found->rules.insert(found->rules.end(), before.rules.begin(), before.rules.end());
    } else if (before.refusal) {
      kernels.push_back(before);
    } else {
      throw base::Error(ANYSM_ERROR_LINK,
                        base::format("the linker lost the kernel '{}'", before.display_name()),
                        "link with a newer nvJitLink");
    }
  }
}

// NVIDIA promises nothing for a cubin of a newer major than the linker's, but the linker takes it.
const cuda::Tool* choose_linker(const Objects& objects, BuildContext& context) {
  int newest_cubin = 0;
  for (const Object* object : objects) {
    if (object->cubin) newest_cubin = std::max(newest_cubin, object->compiler.version.major);
  }
  for (const cuda::Tool* tool : context.candidates(cuda::ToolKind::nvjitlink)) {
    if (tool->version.major >= newest_cubin && context.supports(*tool, context.target.sm))
      return tool;
  }
  if (newest_cubin != 0 && !context.driver_link &&
      !context.candidates(cuda::ToolKind::nvjitlink).empty()) {
    throw base::Error(ANYSM_ERROR_COMPILER_TOO_OLD,
                      base::format("no nvJitLink here links cubins of CUDA {} for {}", newest_cubin,
                                   context.target.sm.name()),
                      "install that CUDA's nvJitLink, or give PTX in place of the cubins");
  }
  return nullptr;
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
                          ptx::prepare(module, goal, ptx::Selection::for_linking(module)).text});
  }
  if (functions.size() == symbols.size()) return;
  if (linker == nullptr) throw context.lack_of(cuda::ToolKind::nvjitlink);
  job.inputs.push_back(device_runtime(*linker));
  inputs.has_device_runtime = true;
}

}  // namespace

void link(const Objects& objects, const spec::BuildFlags& flags, Pass pass, BuildContext& context,
          BuiltModule& built) {
  const cuda::Tool* tool = choose_linker(objects, context);
  const arch::Isa isa = newest_isa(tool, context);
  LinkInputs inputs = gather_inputs(objects, flags, isa, tool != nullptr, pass, context);
  add_toolkit_libraries(check_symbols_behind_lto(objects, context), tool, isa, context, inputs);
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
  Binary binary = tool != nullptr
                      ? link_by_nvjitlink(*tool, std::move(inputs.job), options, context)
                      : link_by_driver(std::move(inputs.job), options, context);
  list_linked(binary, inputs, built);
  built.binaries.push_back(std::move(binary));
}

std::string link_on_trust(const std::vector<cuda::DriverLinkInput>& /*inputs*/,
                          const cuda::JitSettings& /*settings*/) {
  return {};
}

}  // namespace anysm::compile
