#include <algorithm>

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "cli/command.hpp"
#include "cli/commands/inputs.hpp"
#include "jit/one_cubin.hpp"
#include "ptx/ir/function.hpp"

namespace anysm::cli {
namespace {

class LowerCommand : public Command {
  void declare(Arguments& arguments) override {
    arguments.describe(
        "Line numbers stay as they were. If a kernel has no faithful form on that GPU, nothing is\n"
        "written; choose the others with --kernel.");
    arguments.positional("FILE", file_, "PTX, or CUDA source to compile to PTX first");
    source_.declare(arguments);
    arguments.option("--arch", "SM", arch_, "The GPU, such as sm_61", Need::required);
    arguments.option("--ptx-isa", "X.Y", isa_,
                     "The newest ISA to write (default: the file's, or the last for that GPU)");
    arguments.option("-o,--output", "OUT", output_path_, "The PTX file to write", Need::required);
    arguments.repeated("--kernel", "NAME", kernel_names_,
                       "Keep only this kernel and those that share state with it");
    arguments.flag("--assume-safe", assume_safe_, "Lanes of one warp never wait for each other");
    arguments.option("--print-after", "PASS", print_after_,
                     "Print each function after this pass, and verify it after all");
    arguments.example("anysm lower scatter.ptx --arch sm_61 -o scatter_61.ptx");
    arguments.example("anysm lower blur.ptx --arch sm_75 --ptx-isa 6.4 -o for_driver_418.ptx");
  }

  void run(Output& output) override {
    jit::Runtime runtime(jit::Settings::read());
    compile::BuildContext context = runtime.context_for(runtime.settings.target_named(arch_, ""));
    if (!isa_.empty()) context.output_isa = chosen_isa();
    if (!print_after_.empty()) context.after_pass = pass_printer(output);
    refuse_to_overwrite(output_path_, {file_});
    spec::Spec spec = source_.spec({file_});
    spec.flags.assume_safe = assume_safe_;
    const compile::LoweredModule lowered = jit::lower(spec, context, kernel_names_);
    check_refusals(lowered, output);
    base::write_file(output_path_, lowered.fitted->text);
    report(lowered, output);
  }

  decltype(ptx::Goal::after_pass) pass_printer(Output& output) const {
    const std::vector<std::string_view> names = ptx::pass_names();
    if (std::ranges::count(names, print_after_) == 0) {
      throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                        base::format("there is no pass '{}'", print_after_),
                        "name one of " + base::join({names.begin(), names.end()}, ", "));
    }
    return [this, &output](std::string_view pass, const ptx::Function& function) {
      if (pass == print_after_) output.line(ptx::print(function, ptx::Layout::readable));
      ptx::verify(function);
    };
  }

  arch::Isa chosen_isa() const {
    constexpr arch::Isa kOldestIsa{6, 0};
    const arch::Isa isa = arch::parse_isa(isa_);
    if (isa >= kOldestIsa) return isa;
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                      base::format("PTX ISA {} is too old to write", isa.text()),
                      "give 6.0 or newer; driver 418 reads 6.4");
  }

  // A refused kernel that only came with a named one is left out, with a warning.
  static void check_refusals(const compile::LoweredModule& lowered, Output& output) {
    output.json["refused"] = Json::array();
    for (const compile::KernelInfo& kernel : lowered.built.kernels) {
      if (!kernel.refusal) continue;
      output.json["refused"].push_back({{"kernel", kernel.symbol},
                                        {"code", base::status_name(kernel.refusal->code())},
                                        {"message", kernel.refusal->what()}});
      if (!lowered.refusal || lowered.refusal->without_heading().cause() != kernel.refusal->cause())
        output.log.warn(kernel.refusal->cause());
    }
    if (lowered.refusal) throw base::Error(*lowered.refusal);
  }

  void report(const compile::LoweredModule& lowered, Output& output) const {
    const ptx::Fitted& fitted = *lowered.fitted;
    output.json.update({{"output", output_path_},
                        {"variant", lowered.built.variant},
                        {"target", fitted.target.name()},
                        {"isa", fitted.isa.text()},
                        {"rules", fitted.rules},
                        {"kernels", Json::array()}});
    for (const compile::KernelInfo& kernel : lowered.built.kernels) {
      if (!kernel.refusal) output.json["kernels"].push_back(kernel.symbol);
    }
    const size_t count = output.json["kernels"].size();
    output.line(
        base::format("{}: {}{} for {}, PTX ISA {}, {}", output_path_, count,
                     count == 1 ? " kernel" : " kernels", fitted.target.name(), fitted.isa.text(),
                     fitted.rules.empty() ? "no instruction changed"
                                          : "lowered by " + base::join(fitted.rules, ", ")));
  }

  std::string file_;
  SourceArguments source_;
  std::string arch_;
  std::string isa_;
  std::string print_after_;
  std::string output_path_;
  std::vector<std::string> kernel_names_;
  bool assume_safe_ = false;
};

const Registration kLowerCommand("lower", "Rewrite PTX for an older GPU or assembler",
                                 make_command<LowerCommand>);

}  // namespace
}  // namespace anysm::cli
