#include <algorithm>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "build/names.hpp"
#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "runtime/lookup.hpp"

namespace anysm::cli {
namespace {

class Compile : public Command {
  void declare(Arguments& arguments) override {
    arguments.positionals("FILE", files_,
                          "CUDA source, PTX, a cubin, a fatbin or a package; several are linked");
    arguments.option("--arch", "SM", arch_, "The GPU, such as sm_86", Need::required);
    arguments.option("-o,--output", "OUT", output_path_, "Where to write the cubin",
                     Need::required);
    arguments.repeated("--kernel", "NAME", kernels_,
                       "Instantiate a template, or pick a kernel of the PTX");
    arguments.option("--driver", "VERSION", driver_,
                     "Make a cubin that this driver loads, such as 535.183");
    module_.declare(arguments);
    arguments.describe(
        "Builds as a launch on that GPU would, through the same cache, and lowers code that is too "
        "new. It needs no GPU.");
    arguments.example(
        "anysm compile blur.cu --arch sm_86 --kernel 'blur<float>' -DRADIUS=3 -o blur.cubin");
    arguments.example(
        "anysm compile kernels.ptx --arch sm_61 --driver 535 --kernel scan -o scan.cubin");
  }

  void run(Output& output) override {
    target::Target gpu{target::parse_sm(arch_)};
    if (!driver_.empty()) gpu.driver = target::parse_driver(driver_);
    gpu.driver_name = driver_;
    runtime::Engine engine(runtime::Settings::read());
    if (engine.settings.max_arch) gpu.limit_to(*engine.settings.max_arch);
    for (std::string& name : kernels_) name = build::normal_name(name);

    runtime::Compilation compilation(engine, package(), gpu, runtime::Purpose::compile);
    const auto piece = compilation.piece(wanted_groups(compilation));
    if (piece->unit->kind != build::Unit::Kind::cubin) throw no_cubin_error(compilation);
    runtime::warn_of_verdict(compilation, engine.log);
    base::write_file(output_path_, piece->unit->code);
    report(compilation.program(), *piece, gpu, output);
  }

  std::shared_ptr<const build::Package> package() const {
    build::Recipe recipe = module_.recipe(files_);
    recipe.flags.always_link = files_.size() > 1;
    auto read = build::resolve(recipe).package;
    const auto is_unlisted = [&](const std::string& name) {
      return build::needs_instantiating(read->summary(), name);
    };
    if (std::none_of(kernels_.begin(), kernels_.end(), is_unlisted)) return read;
    std::vector<std::string> templates = kernels_;
    std::erase_if(templates,
                  [](const std::string& name) { return name.find('<') == std::string::npos; });
    std::sort(templates.begin(), templates.end());
    templates.erase(std::unique(templates.begin(), templates.end()), templates.end());
    return std::make_shared<build::Package>(read, templates);
  }

  runtime::Groups wanted_groups(runtime::Compilation& compilation) const {
    const build::Program& program = compilation.program();
    runtime::Groups groups;
    for (const std::string& name : kernels_)
      groups.push_back(runtime::runnable_kernel(compilation, name).group);
    if (kernels_.empty()) {
      if (const build::KernelInfo* refused = program.first_refused())
        runtime::runnable_kernel(compilation, refused->symbol);
      groups = program.all_groups();
    }
    std::sort(groups.begin(), groups.end());
    groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
    if (!program.split && groups.size() > 1) {
      throw base::Error(
          ANYSM_ERROR_INVALID_ARGUMENT,
          base::cat("'", compilation.name(), "' builds to ", groups.size(), " separate cubins"),
          "choose one with --kernel");
    }
    return groups;
  }

  static base::Error no_cubin_error(runtime::Compilation& compilation) {
    const build::Workbench bench = compilation.workbench();
    const bool from_source =
        compilation.program().input == "source" && bench.candidates(cuda::ToolKind::nvrtc).empty();
    const base::Error missing =
        build::no_tool_error(from_source ? cuda::ToolKind::nvrtc : cuda::ToolKind::ptxas, bench);
    std::string cause = missing.cause();
    if (!from_source && target::lowest_isa(bench.target.sm) &&
        !bench.candidates(cuda::ToolKind::nvjitlink).empty()) {
      cause += "\nnvJitLink would give this code more registers than it needs";
    }
    cause += "\nno cubin can be made here; on that GPU, anysm would hand PTX to the driver";
    return build::cannot_build(compilation.name(), bench.target,
                               {missing.code(), cause, missing.fix()});
  }

  void report(const build::Program& program, const runtime::Piece& piece, const target::Target& gpu,
              Output& output) const {
    const build::Unit& unit = *piece.unit;
    Json& json = output.json;
    json["output"] = output_path_;
    json["arch"] = gpu.sm.name();
    json["origin"] = piece.trace.compiled() ? "compiled" : "cache";
    json["compiler"] = {{"name", unit.compiler.name}, {"version", unit.compiler.version.text()}};
    json["verdict"] = build::verdict_name(program.verdict);
    json["reason"] = program.reason;
    json["cuda_arch"] = program.cuda_arch;
    json["miss"] = piece.trace.miss;
    json["size"] = unit.code.size();
    json["kernels"] = Json::array();
    for (const build::KernelInfo& kernel : program.kernels) {
      if (kernel.refusal ||
          !std::binary_search(piece.groups.begin(), piece.groups.end(), kernel.group))
        continue;
      json["kernels"].push_back(
          {{"name", kernel.display_name()}, {"symbol", kernel.symbol}, {"rules", kernel.rules}});
    }
    const size_t count = json["kernels"].size();
    output.line(base::cat(output_path_, ": ", count, count == 1 ? " kernel" : " kernels", " for ",
                          gpu.sm.name(), ", ", build::verdict_name(program.verdict), ", ",
                          piece.trace.compiled() ? "compiled by " : "from the cache, made by ",
                          unit.compiler.text()));
    if (count == 0)
      output.log.warn(
          "the cubin has no kernel; instantiate a template with --kernel 'name<float>'");
  }

  std::vector<std::string> files_;
  std::string arch_;
  std::string output_path_;
  std::vector<std::string> kernels_;
  std::string driver_;
  ModuleArguments module_;
};

const Registration kCompile("compile", "Build a cubin for one SM, through the cache",
                            make_command<Compile>);

}  // namespace
}  // namespace anysm::cli
