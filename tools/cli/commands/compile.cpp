#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "cli/command.hpp"
#include "cli/commands/inputs.hpp"
#include "jit/one_cubin.hpp"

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
        "Builds as a launch on that GPU would, through the same cache, and lowers code that is "
        "too\n"
        "new. It needs no GPU, so it fails where only that GPU's driver could build the code. If "
        "a\n"
        "warmed cache has the --kernel in a batch, the cubin has the batch's other kernels too.");
    arguments.example(
        "anysm compile blur.cu --arch sm_86 --kernel 'blur<float>' -DRADIUS=3 -o blur.cubin");
    arguments.example(
        "anysm compile kernels.ptx --arch sm_61 --driver 535 --kernel scan -o scan.cubin");
  }

  void run(Output& output) override {
    jit::Runtime runtime(jit::Settings::read());
    const arch::Target gpu = runtime.settings.target_named(arch_, driver_);
    const spec::Spec spec = module_.spec(files_);
    refuse_to_overwrite(output_path_, files_);
    const jit::OneCubin made = jit::find_or_build_cubin(runtime, spec, gpu, kernels_);
    base::write_file(output_path_, made.cached->binary->code);
    report(made, gpu, output);
  }

  void report(const jit::OneCubin& made, const arch::Target& gpu, Output& output) const {
    const compile::BuiltModule& built = made.built;
    const jit::CachedBinary& cached = *made.cached;
    const compile::Binary& binary = *cached.binary;
    Json& json = output.json;
    json["output"] = output_path_;
    json["arch"] = gpu.sm.name();
    json["origin"] = cached.trace.compiled() ? "compiled" : "cache";
    json["compiler"] = {{"name", binary.compiler.name()},
                        {"version", binary.compiler.version.text()}};
    json["verdict"] = compile::verdict_name(built.verdict);
    json["variant"] = built.variant;
    json["reason"] = built.reason;
    json["cuda_arch"] = built.cuda_arch;
    json["miss"] = cached.trace.miss;
    json["size"] = binary.code.size();
    json["kernels"] = Json::array();
    for (const compile::KernelInfo& kernel : made.kernels()) {
      json["kernels"].push_back(
          {{"name", kernel.display_name()}, {"symbol", kernel.symbol}, {"rules", kernel.rules}});
    }
    const size_t count = json["kernels"].size();
    output.line(base::format("{}: {}{} for {}, {}, {}{}", output_path_, count,
                             count == 1 ? " kernel" : " kernels", gpu.sm.name(),
                             compile::verdict_name(built.verdict),
                             cached.trace.compiled() ? "compiled by " : "from the cache, made by ",
                             binary.compiler.text()));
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
