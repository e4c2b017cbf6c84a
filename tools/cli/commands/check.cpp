#include "cli/output/check_report.hpp"

namespace anysm::cli {
namespace {

// The images of a built file are checked side by side, and then put together in their order.
std::vector<std::vector<fleet::Finding>> check_all(const Workload& workload,
                                                   fleet::Checker& checker, jit::Workers& workers) {
  using Parts = std::vector<fleet::Finding>;
  const size_t targets = workload.targets.size();
  std::vector<Parts> parts(workload.modules.size() * targets);
  jit::TaskGroup tasks(workers);
  for (size_t pair = 0; pair < parts.size(); ++pair) {
    const fleet::FleetModule* module = &workload.modules[pair / targets];
    const arch::Target* target = &workload.targets[pair % targets];
    parts[pair].resize(module->built_file ? module->part_count() : 1);
    for (size_t part = 0; part < parts[pair].size(); ++part) {
      tasks.run([&checker, module, target, part, found = &parts[pair][part]] {
        *found = module->built_file ? checker.check_image(*module, part, *target)
                                    : checker.check(*module, *target);
      });
    }
  }
  tasks.wait();
  std::vector<std::vector<fleet::Finding>> findings(workload.modules.size());
  for (size_t pair = 0; pair < parts.size(); ++pair) {
    fleet::Finding& all = findings[pair / targets].emplace_back(std::move(parts[pair][0]));
    for (size_t part = 1; part < parts[pair].size(); ++part)
      all.add_image(std::move(parts[pair][part]));
  }
  return findings;
}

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
    report->findings = check_all(workload, checker, runtime.workers);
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
