#include "base/os/files.hpp"
#include "base/os/mapped_file.hpp"
#include "base/strings.hpp"
#include "cli/command.hpp"
#include "cli/commands/inputs.hpp"
#include "cli/inputs/built_files.hpp"
#include "cli/output/built_listing.hpp"
#include "cli/output/table.hpp"
#include "compile/choose.hpp"
#include "jit/runtime.hpp"
#include "ptx/index/groups.hpp"
#include "ptx/survey/lowest.hpp"

namespace anysm::cli {
namespace {

Json limit_json(const char* key, const std::string& value, const ptx::Cause& cause) {
  Json limit = {{key, value}};
  if (cause.line != 0) limit.update({{"line", cause.line}, {"cause", cause.what}});
  return limit;
}

std::string cause_text(const ptx::Cause& cause) {
  return cause.line == 0 ? "" : base::format("line {}: {}", cause.line, cause.what);
}

void show_limits(const ptx::Module& module, Output& output) {
  const ptx::LowestRequirement lowest = ptx::lowest_requirement(module);
  output.json["target"] = module.target().name();
  output.json["isa"] = module.isa().text();
  output.json["lowest_sm"] = limit_json("sm", lowest.sm.name(), lowest.sm_cause);
  output.json["lowest_sm_lowered"] =
      limit_json("sm", lowest.lowered_sm.name(), lowest.lowered_cause);
  output.json["lowest_isa"] = limit_json("isa", lowest.isa.text(), lowest.isa_cause);
  output.json["unknown_instructions"] = Json::array();
  Table table;
  table.add({"target", module.target().name()});
  table.add({"PTX ISA", module.isa().text()});
  table.add({"lowest SM as written", lowest.sm.name(), cause_text(lowest.sm_cause)});
  table.add(
      {"lowest SM with lowering", lowest.lowered_sm.name(), cause_text(lowest.lowered_cause)});
  table.add({"lowest ISA as written", lowest.isa.text(), cause_text(lowest.isa_cause)});
  for (const ptx::Cause& unknown : lowest.unknown) {
    output.json["unknown_instructions"].push_back({{"line", unknown.line}, {"name", unknown.what}});
    table.add({"may need more", "unknown", cause_text(unknown)});
  }
  output.line(table.text());
}

void show_kernels(const ptx::Module& module, Output& output) {
  std::vector<size_t> group_of(module.kernels().size());
  const std::vector<ptx::Group> groups = ptx::groups(module);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const size_t kernel : groups[group].kernels) group_of[kernel] = group;
  }
  output.json["kernels"] = Json::array();
  Table table({">line", ">group", "kernel (parameter bytes)"});
  for (size_t at = 0; at < module.kernels().size(); ++at) {
    const ptx::Kernel& kernel = module.kernels()[at];
    Json parameters = Json::array();
    std::vector<std::string> sizes;
    for (const ptx::Parameter& parameter : kernel.parameters) {
      parameters.push_back(
          {{"name", parameter.name}, {"size", parameter.size}, {"alignment", parameter.alignment}});
      sizes.push_back(std::to_string(parameter.size));
    }
    output.json["kernels"].push_back({{"name", kernel.name},
                                      {"line", kernel.line},
                                      {"group", group_of[at]},
                                      {"parameters", parameters}});
    table.add({std::to_string(kernel.line), std::to_string(group_of[at]),
               base::format("{}({})", kernel.name, base::join(sizes, ", "))});
  }
  output.line(module.kernels().empty()
                  ? "\nno kernels; for a template, name an instantiation with --kernel"
                  : '\n' + table.text());
}

void show_symbols(const ptx::Module& module, Output& output) {
  output.json["variables"] = Json::array();
  Table table({">line", ">bytes", "variable"});
  for (const ptx::Variable& variable : module.variables()) {
    if (!variable.is_state) continue;
    output.json["variables"].push_back(
        {{"name", variable.name}, {"line", variable.line}, {"size", variable.size}});
    table.add(
        {std::to_string(variable.line), std::to_string(variable.size), std::string(variable.name)});
  }
  if (!output.json["variables"].empty()) output.line('\n' + table.text());
  const std::vector<std::string_view> imports = module.imports();
  output.json["imports"] = imports;
  if (!imports.empty())
    output.line("\nneeds a link for: " + base::join({imports.begin(), imports.end()}, ", "));
}

// Also a cubin, and a fatbin that has no PTX to say more about. None for any other file.
std::vector<fleet::FleetModule> as_built_files(const std::string& path) {
  if (is_built_file(path)) return open_built_file(path);
  if (!base::is_file(path)) return {};
  const auto file = std::make_shared<base::MappedFile>(path);
  if (cuda::sniff(file->bytes()) == cuda::BinaryKind::none) return {};
  const cuda::Image image(path, file->bytes());
  if (image.has(cuda::MemberKind::ptx) || !image.has(cuda::MemberKind::cubin)) return {};
  return {{.label = path,
           .built_file = std::make_shared<fleet::BuiltFile>(
               fleet::BuiltFile{file, {image.with_recovered_ptx()}})}};
}

// The nearest PTX of the first variant. Source is compiled for `sm`, or for the lowest newer SM
// that accepts it.
std::shared_ptr<const ptx::Module> first_ptx(const spec::ResolvedSpec& spec, arch::Sm sm) {
  jit::Runtime runtime(jit::Settings::read());
  compile::BuildContext context = runtime.context_for({sm});
  context.output = compile::Output::ptx;
  compile::avoid_cuda_11(context.tools);
  const spec::Input& input = spec.variants[0].inputs[0];
  base::Error error(ANYSM_ERROR_BAD_INPUT,
                    base::format("'{}' holds neither PTX nor source", spec.name),
                    "give the PTX or the source that it was built from");
  for (const spec::InputForm* form : compile::usable_forms(input, spec.flags, context)) {
    compile::ObjectMaker maker(spec, spec.variants[0], input, *form, context);
    const auto object = maker.get(true);
    if (object)
      return compile::choose_branches(std::array{&maker}, {*object}, true)
          .or_throw()
          .objects[0]
          ->ptx;
    error = object.error();
  }
  throw base::Error(error);
}

class InspectCommand : public Command {
  void declare(Arguments& arguments) override {
    arguments.describe(
        "The lowest SM comes from the instructions, whatever the header says. Kernels of one\n"
        "group share state, so they are always compiled together.");
    arguments.positional("FILE", file_,
                         "PTX, CUDA source to compile to PTX first, a cubin or fatbin, or a "
                         "program, library or wheel");
    source_.declare(arguments);
    arguments.option("--arch", "SM", arch_, "For source: the oldest SM to try (default: sm_50)");
    arguments.repeated("--kernel", "NAME", templates_, "For source: a template to instantiate");
    arguments.example("anysm inspect blur.ptx");
  }

  void run(Output& output) override {
    if (const auto files = as_built_files(file_); !files.empty()) {
      output.json["file"] = file_;
      return list_built_files(files, output);
    }
    spec::Spec spec = source_.spec({file_});
    std::ranges::copy_if(
        templates_, std::back_inserter(spec.instantiations),
        [](const std::string& name) { return name.find('<') != std::string::npos; });
    const auto ptx = first_ptx(spec::resolve(spec).package->spec(), arch::parse_sm(arch_));
    const ptx::Module& module = *ptx;
    output.json["file"] = module.name();
    show_limits(module, output);
    show_kernels(module, output);
    show_symbols(module, output);
  }

  std::string file_;
  SourceArguments source_;
  std::string arch_ = "sm_50";
  std::vector<std::string> templates_;
};

const Registration kInspectCommand("inspect",
                                   "Show a file's kernels and the oldest GPU that they can run on",
                                   make_command<InspectCommand>);

}  // namespace
}  // namespace anysm::cli
