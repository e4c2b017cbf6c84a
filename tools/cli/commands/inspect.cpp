#include "base/os/files.hpp"
#include "base/os/mapped_file.hpp"
#include "base/strings.hpp"
#include "cli/command.hpp"
#include "cli/commands/inputs.hpp"
#include "cli/inputs/archive.hpp"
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

void show_limits(const ptx::Module& module, Json& json, const Output& output) {
  const ptx::LowestRequirement lowest = ptx::lowest_requirement(module);
  json["target"] = module.target().name();
  json["isa"] = module.isa().text();
  json["lowest_sm"] = limit_json("sm", lowest.sm.name(), lowest.sm_cause);
  json["lowest_sm_lowered"] = limit_json("sm", lowest.lowered_sm.name(), lowest.lowered_cause);
  json["lowest_isa"] = limit_json("isa", lowest.isa.text(), lowest.isa_cause);
  json["unknown_instructions"] = Json::array();
  Table table;
  table.add({"target", module.target().name()});
  table.add({"PTX ISA", module.isa().text()});
  table.add({"lowest SM as written", lowest.sm.name(), cause_text(lowest.sm_cause)});
  table.add(
      {"lowest SM with lowering", lowest.lowered_sm.name(), cause_text(lowest.lowered_cause)});
  table.add({"lowest ISA as written", lowest.isa.text(), cause_text(lowest.isa_cause)});
  for (const ptx::Cause& unknown : lowest.unknown) {
    json["unknown_instructions"].push_back({{"line", unknown.line}, {"name", unknown.what}});
    table.add({"may need more", "unknown", cause_text(unknown)});
  }
  output.line(table.text());
}

void show_kernels(const ptx::Module& module, Json& json, const Output& output) {
  std::vector<size_t> group_of(module.kernels().size());
  const std::vector<ptx::Group> groups = ptx::groups(module);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const size_t kernel : groups[group].kernels) group_of[kernel] = group;
  }
  json["kernels"] = Json::array();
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
    json["kernels"].push_back({{"name", kernel.name},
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

void show_symbols(const ptx::Module& module, Json& json, const Output& output) {
  json["variables"] = Json::array();
  Table table({">line", ">bytes", "variable"});
  for (const ptx::Variable& variable : module.variables()) {
    if (!variable.is_state) continue;
    json["variables"].push_back(
        {{"name", variable.name}, {"line", variable.line}, {"size", variable.size}});
    table.add(
        {std::to_string(variable.line), std::to_string(variable.size), std::string(variable.name)});
  }
  if (!json["variables"].empty()) output.line('\n' + table.text());
  const std::vector<std::string_view> imports = module.imports();
  json["imports"] = imports;
  if (!imports.empty())
    output.line("\nneeds a link for: " + base::join({imports.begin(), imports.end()}, ", "));
}

// A fatbin with PTX has more to say as a module.
bool is_listed_as_built(const std::string& path) {
  if (base::is_folder(path) || is_built_file(path)) return true;
  if (!base::is_file(path)) return false;
  const base::MappedFile file(path);
  if (cuda::sniff(file.bytes()) == cuda::BinaryKind::none) return false;
  const cuda::Image image(path, file.bytes());
  return !image.has(cuda::MemberKind::ptx) && image.has(cuda::MemberKind::cubin);
}

// The input's nearest PTX. Source is compiled for `sm`, or for the lowest newer SM that accepts it.
std::shared_ptr<const ptx::Module> ptx_of(const spec::ResolvedSpec& spec,
                                          const spec::Variant& variant, const spec::Input& input,
                                          jit::Runtime& runtime, arch::Sm sm) {
  compile::BuildContext context =
      runtime.context_for({variant.range.lowest.number > sm.number ? variant.range.lowest : sm});
  context.output = compile::Output::ptx;
  compile::avoid_cuda_11(context.tools);
  base::Error error(ANYSM_ERROR_BAD_INPUT,
                    base::format("'{}' holds neither PTX nor source", spec.name),
                    "give the PTX or the source that it was built from");
  for (const spec::InputForm* form : compile::usable_forms(input, spec.flags, context)) {
    compile::ObjectMaker maker(spec, variant, input, *form, context);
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

Json show_ptx(const ptx::Module& module, const Output& output) {
  Json json{{"file", module.name()}};
  show_limits(module, json, output);
  show_kernels(module, json, output);
  show_symbols(module, json, output);
  return json;
}

Json show_forms(const spec::Input& input, const Output& output) {
  Json forms = Json::array();
  Table table({"holds", "name", "for", ">bytes", "headers"});
  for (const spec::InputForm& form : input.forms) {
    std::vector<std::string> headers;
    headers.reserve(form.headers.size());
    for (const spec::Header& header : form.headers) headers.push_back(header.name);
    const std::string sm = form.sm.number != 0 ? form.sm.name() : "";
    forms.push_back({{"kind", spec::form_name(form.kind)},
                     {"name", form.name},
                     {"sm", sm.empty() ? Json() : Json(sm)},
                     {"size", form.bytes.size()},
                     {"headers", headers}});
    table.add({spec::form_name(form.kind), form.name, sm, std::to_string(form.bytes.size()),
               base::some_of(headers, 3)});
  }
  if (!input.options.empty()) output.line("options: " + base::join(input.options, " "));
  output.line(table.text() + '\n');
  return forms;
}

// The members of its first input stand at the top too, as for a file of PTX.
Json show_package(const spec::Package& package, jit::Runtime& runtime, arch::Sm sm,
                  const Output& output) {
  const spec::ResolvedSpec& spec = package.spec();
  Json json = Json::object();
  Json variants = Json::array();
  output.line(base::format("package '{}', with {}", spec.name,
                           base::counted(spec.variants.size(), "variant")));
  if (!spec.instantiations.empty())
    output.line("instantiations: " + base::join(spec.instantiations, ", "));
  Json tuning = Json::array();
  for (const spec::Choice& choice : package.tuning().choices) {
    output.line(base::format("tuned: '{}' on {}{}: {}", choice.kernel, choice.gpu,
                             choice.size.empty() ? "" : ", size " + choice.size,
                             base::join(choice.defines, " ")));
    tuning.push_back({{"kernel", choice.kernel},
                      {"gpu", choice.gpu},
                      {"arch", choice.sm.name()},
                      {"size", choice.size},
                      {"defines", choice.defines}});
  }
  for (const spec::Variant& variant : spec.variants) {
    Json inputs = Json::array();
    for (const spec::Input& input : variant.inputs) {
      output.line(base::format("\nvariant '{}', for {}", variant.name, variant.range.describe()));
      Json own{{"forms", show_forms(input, output)}, {"options", input.options}};
      try {
        const Json facts = show_ptx(*ptx_of(spec, variant, input, runtime, sm), output);
        if (json.empty()) json = facts;
        own.update(facts);
      } catch (const base::Error& error) {
        own["reason"] = error.cause();
        output.line(std::string("its kernels are not listed: ") + error.what());
      }
      inputs.push_back(std::move(own));
    }
    variants.push_back(
        {{"name", variant.name}, {"sms", variant.range.describe()}, {"inputs", inputs}});
  }
  json.update({{"name", spec.name},
               {"instantiations", spec.instantiations},
               {"variants", variants},
               {"tuning", tuning}});
  return json;
}

class InspectCommand : public Command {
  void declare(Arguments& arguments) override {
    arguments.describe(
        "The lowest SM comes from the instructions, whatever the header says. Kernels of one\n"
        "group share state, so they are always compiled together.");
    arguments.positional(
        "FILE", file_,
        "PTX, CUDA source to compile to PTX first, a package, a cubin or fatbin, or a "
        "program, library, wheel or folder");
    arguments.flag("--all", all_, "List every module and kernel of built files");
    source_.declare(arguments);
    arguments.option("--arch", "SM", arch_, "For source: the oldest SM to try (default: sm_50)");
    arguments.repeated("--kernel", "NAME", templates_, "For source: a template to instantiate");
    arguments.example("anysm inspect blur.ptx");
  }

  void run(Output& output) override {
    jit::Runtime runtime(jit::Settings::read());
    if (is_listed_as_built(file_)) return show_built(runtime, output);
    spec::Spec spec = source_.spec({file_});
    std::ranges::copy_if(
        templates_, std::back_inserter(spec.instantiations),
        [](const std::string& name) { return name.find('<') != std::string::npos; });
    const std::shared_ptr<const spec::Package> package = spec::resolve(spec).package;
    const spec::ResolvedSpec& whole = package->spec();
    const arch::Sm sm = arch::parse_sm(arch_);
    output.json =
        base::is_file(file_) && spec::is_package(base::read_range(file_, 0, kTellingBytes))
            ? show_package(*package, runtime, sm, output)
            : show_ptx(*ptx_of(whole, whole.variants[0], whole.variants[0].inputs[0], runtime, sm),
                       output);
  }

  void show_built(jit::Runtime& runtime, Output& output) const {
    BuiltFileReader reader(runtime.settings.job_count(), {});
    std::vector<fleet::FleetModule> files =
        base::is_folder(file_) ? reader.read_folder(file_) : reader.read_file(file_);
    if (files.empty()) {
      throw base::Error(
          ANYSM_ERROR_BAD_INPUT, base::format("'{}' holds no fatbin", file_),
          "name the library that has the kernels; for a program that makes its code as it "
          "runs, record it with ANYSM_RECORD and `anysm run`");
    }
    std::vector<fleet::FleetModule> built;
    for (const fleet::FleetModule& file : files) {
      if (file.unreadable) throw base::Error(*file.unreadable);
      if (file.built_file) built.push_back(file);
    }
    output.json["file"] = file_;
    if (!built.empty()) list_built_files(built, all_, output);
    for (const fleet::FleetModule& file : files) {
      if (file.built_file) continue;
      output.line('\n' + file.label);
      Json json = show_package(*file.packages[0], runtime, arch::parse_sm(arch_), output);
      json["file"] = file.label;
      output.json["packages"].push_back(std::move(json));
    }
  }

  std::string file_;
  bool all_ = false;
  SourceArguments source_;
  std::string arch_ = "sm_50";
  std::vector<std::string> templates_;
};

const Registration kInspectCommand("inspect",
                                   "Show a file's kernels and the oldest GPU that they can run on",
                                   make_command<InspectCommand>);

}  // namespace
}  // namespace anysm::cli
