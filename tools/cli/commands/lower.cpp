#include <algorithm>

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "cli/command.hpp"
#include "cli/commands/inputs.hpp"
#include "compile/lowered_ptx.hpp"
#include "compile/result/warnings.hpp"
#include "jit/settings.hpp"
#include "ptx/prepare.hpp"

namespace anysm::cli {
namespace {

constexpr size_t kMostListed = 20;

size_t kernel_named(const ptx::Module& module, const std::string& name) {
  if (const auto kernel = module.find_kernel(name)) return *kernel;
  std::vector<std::string> known;
  for (const ptx::Kernel& kernel : module.kernels()) {
    if (known.size() < kMostListed) known.emplace_back(kernel.name);
  }
  if (module.kernels().size() > kMostListed) known.emplace_back("...");
  throw base::Error(ANYSM_ERROR_NOT_FOUND,
                    base::format("'{}' has no kernel '{}'; it has {}", module.name(), name,
                                 known.empty() ? "none" : base::join(known, ", ")),
                    "use a name that `anysm inspect` shows");
}

// A kernel comes with those that share state with it.
ptx::Selection select_kernels(const ptx::Module& module, const std::vector<size_t>& kernels) {
  if (kernels.empty()) return ptx::Selection::for_linking(module);
  ptx::Selection selection;
  selection.keep_lines = true;
  for (const ptx::Group& group : ptx::groups(module)) {
    if (std::find_first_of(group.kernels.begin(), group.kernels.end(), kernels.begin(),
                           kernels.end()) != group.kernels.end())
      selection.add(group);
  }
  return selection;
}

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
    arguments.example("anysm lower scatter.ptx --arch sm_61 -o scatter_61.ptx");
    arguments.example("anysm lower blur.ptx --arch sm_75 --ptx-isa 6.4 -o for_driver_418.ptx");
  }

  void run(Output& output) override {
    const arch::Sm sm = arch::parse_sm(arch_);
    ptx::Goal goal = compile::goal_for_output({sm}, {.assume_safe = assume_safe_});
    if (!isa_.empty()) goal.isa = chosen_isa();
    const jit::Settings settings = jit::Settings::read();
    goal.limit.seconds = settings.time_limit_seconds;
    goal.is_declared_safe = compile::kernels_named(
        spec::assembler_options(source_.options).safe_kernels, settings.safe_kernels);
    refuse_to_overwrite(output_path_, {file_});
    const compile::InputPtx read = read_as_ptx(file_, source_, sm, kernel_names_);
    read.refuse_stubs(kernel_names_);
    const ptx::Module& module = *read.module;
    std::vector<size_t> kernels(kernel_names_.size());
    std::transform(kernel_names_.begin(), kernel_names_.end(), kernels.begin(),
                   [&](const std::string& name) { return kernel_named(module, name); });
    const ptx::Prepared prepared = ptx::prepare(module, goal, select_kernels(module, kernels));
    check_refusals(module, prepared, kernels, output);
    base::write_file(output_path_, prepared.text);
    report(module, prepared, output);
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
  static void check_refusals(const ptx::Module& module, const ptx::Prepared& prepared,
                             const std::vector<size_t>& named, Output& output) {
    const base::Error* failure = prepared.refused_export ? &*prepared.refused_export : nullptr;
    output.json["refused"] = Json::array();
    for (const ptx::Refusal& refusal : prepared.refused) {
      output.json["refused"].push_back({{"kernel", module.kernels()[refusal.kernel].name},
                                        {"code", base::status_name(refusal.error.code())},
                                        {"message", refusal.error.what()}});
      const bool is_wanted =
          named.empty() || std::find(named.begin(), named.end(), refusal.kernel) != named.end();
      if (is_wanted && failure == nullptr) {
        failure = &refusal.error;
      } else {
        output.log.warn(refusal.error.cause());
      }
    }
    if (failure != nullptr) throw base::Error(*failure);
  }

  void report(const ptx::Module& module, const ptx::Prepared& prepared, Output& output) const {
    output.json.update({{"output", output_path_},
                        {"target", prepared.target.name()},
                        {"isa", prepared.isa.text()},
                        {"rules", prepared.rules},
                        {"kernels", Json::array()}});
    for (const size_t kernel : prepared.kernels)
      output.json["kernels"].push_back(module.kernels()[kernel].name);
    output.line(
        base::format("{}: {}{} for {}, PTX ISA {}, {}", output_path_, prepared.kernels.size(),
                     prepared.kernels.size() == 1 ? " kernel" : " kernels", prepared.target.name(),
                     prepared.isa.text(),
                     prepared.rules.empty() ? "no instruction changed"
                                            : "lowered by " + base::join(prepared.rules, ", ")));
  }

  std::string file_;
  SourceArguments source_;
  std::string arch_;
  std::string isa_;
  std::string output_path_;
  std::vector<std::string> kernel_names_;
  bool assume_safe_ = false;
};

const Registration kLowerCommand("lower", "Rewrite PTX for an older GPU or assembler",
                                 make_command<LowerCommand>);

}  // namespace
}  // namespace anysm::cli
