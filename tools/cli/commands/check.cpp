#include "cli/output/check_report.hpp"

namespace anysm::cli {
namespace {

class Check : public Command {
  void declare(Arguments& arguments) override {
    workload_.declare(arguments);
    arguments.flag("--no-toolkit", no_toolkit_, "The nodes have only their driver and the cache");
    arguments.describe(
        "Says how each module would run on each GPU. It needs no GPU and writes to no cache.\n"
        "The exit status is 1 if any kernel cannot run.");
    arguments.example("anysm check blur.cu scan.ptx --arch '61;75;90'");
    arguments.example("anysm check libsplat.so splat.whl --arch Pascal");
    arguments.example("anysm check kernels.json --fleet gpus.csv --no-toolkit");
  }

  void run(Output& output) override {
    jit::Runtime runtime(workload_.settings());
    const auto report = std::make_shared<CheckReport>();
    const Workload& workload = report->workload = workload_.read(runtime.settings);
    fleet::Checker checker(runtime, !no_toolkit_);
    report->findings = checker.check_all(workload.modules, workload.targets);
    output.results = [report](const Output::PrintResult& print) { report->print_results(print); };
    if (!output.wants_json()) report->print_table(output);
    report->fail_if_any_cannot_run(output.wants_json());
  }

  WorkloadArguments workload_;
  bool no_toolkit_ = false;
};

const Registration kCheck("check", "Say whether modules run on a fleet's GPUs, and how",
                          make_command<Check>);

}  // namespace
}  // namespace anysm::cli
