#include "base/os/system.hpp"
#include "cli/output/table.hpp"
#include "compile/result/look_up.hpp"
#include "demo/demo.hpp"
#include "fleet/check.hpp"
#include "jit/lookup.hpp"

namespace anysm::demo {
namespace {

struct TimedBuild {
  compile::Verdict verdict;
  std::shared_ptr<const jit::CachedBinary> cached;
  double seconds;

  const char* origin() const { return cached->trace.compiled() ? "compiled" : "cache"; }
  std::string cell() const { return base::format("{} {}", origin(), milliseconds(seconds)); }
};

// With a runtime of its own, so that only the disk can remember anything.
TimedBuild build_afresh(const DemoKernel& kernel, arch::Sm sm) {
  const base::Stopwatch watch;
  jit::Runtime runtime(jit::Settings::read());
  const std::string_view bytes(static_cast<const char*>(kernel.package.data), kernel.package.size);
  jit::CachedBuild build(runtime, std::make_shared<spec::Package>(bytes, kernel.name), {sm},
                         jit::Purpose::run);
  build.find_or_build();
  const compile::KernelInfo& info =
      compile::existing_kernel(build.module(), build.name(), kernel.name);
  auto cached = build.find_or_build({info.group});
  jit::require_runnable(build, cached->binary->with_outcome(info));
  return {fleet::with_outcomes(build.module(), {cached}).verdict, cached, watch.seconds()};
}

}  // namespace

void build_for_every_sm(cli::Output& output) {
  cli::Table table({"SM", "kernel", "runs", "as", ">cold", ">warm"});
  bool was_cached = false;
  for (const int number : {50, 60, 61, 70, 75, 80, 86, 89, 90, 100, 120}) {
    for (const DemoKernel& kernel : demo_kernels()) {
      const arch::Sm sm{number};
      const TimedBuild cold = build_afresh(kernel, sm);
      const TimedBuild warm = build_afresh(kernel, sm);
      was_cached |= !cold.cached->trace.compiled();
      const compile::Binary& binary = *cold.cached->binary;
      const std::string form = binary.kind == compile::Binary::Kind::cubin
                                   ? "cubin from " + binary.compiler.text()
                                   : "PTX for the driver";
      table.add({sm.name(), kernel.name, compile::verdict_name(cold.verdict), form, cold.cell(),
                 warm.cell()});
      output.json["builds"].push_back(
          {{"arch", sm.name()},
           {"kernel", kernel.name},
           {"verdict", compile::verdict_name(cold.verdict)},
           {"compiler", binary.compiler.text()},
           {"cold", {{"origin", cold.origin()}, {"seconds", cold.seconds}}},
           {"warm", {{"origin", warm.origin()}, {"seconds", warm.seconds}}}});
    }
  }
  output.line(table.text());
  if (was_cached)
    output.line(
        "\nAn earlier run had filled the cache; `anysm cache clear` makes the next one cold.");
}

}  // namespace anysm::demo
