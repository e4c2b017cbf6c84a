#include "launch/loaded_kernel.hpp"

#include <limits>

#include "base/os/system.hpp"
#include "base/strings.hpp"
#include "cuda/driver/driver_devices.hpp"
#include "load/needs.hpp"

namespace anysm::launch {

LoadedKernel::LoadedKernel(const load::ActiveContext& context, jit::CachedBuild& build,
                           const compile::KernelInfo& info, LoadedBinary& binary)
    : driver_(context.driver()),
      device_(context.device()),
      context_(context.ref()),
      build_(build),
      built_(build.module()),
      info_(info),
      binary_(binary),
      spilled_({build.shared_from_this(), info.symbol, binary.handle()}) {
  const base::Stopwatch watch;
  // Under lazy loading, the code reaches the GPU only now.
  const load::RelaxedCapture relaxed(driver_, binary.may_spoil_capture());
  const cuda::Result result =
      driver_.module_get_function(&function_, binary.handle(), info_.symbol.c_str());
  if (result != cuda::kSuccess)
    driver_.fail(result, base::format("load the kernel '{}'", info_.display_name()));
  if (const ptx::LaunchNeeds needs = binary.cached().binary->needs_of(info_);
      needs != ptx::LaunchNeeds()) {
    must_spill_ = needs.must_spill;
    const load::RelaxedCapture setting(driver_);
    driver_.check(
        load::apply_needs(needs, driver_, device_, load::attributes_of(driver_, function_)),
        "raise a kernel's limit on shared memory");
  }
  load_seconds_ = binary.load_seconds() + watch.seconds();
}

int LoadedKernel::attribute(cuda::FunctionAttribute which) const {
  int value = 0;
  driver_.check(driver_.function_get_attribute(&value, which, function_), "read a kernel's limits");
  return value;
}

// A launch that names its block never asks, and the first question costs the driver page faults.
unsigned LoadedKernel::max_threads() const {
  int threads = max_threads_.load(std::memory_order_relaxed);
  if (threads == 0) {
    if (driver_.function_get_attribute(&threads, cuda::kMaxThreadsPerBlock, function_) !=
        cuda::kSuccess) {
      return std::numeric_limits<unsigned>::max();  // the context is broken, as the launch will say
    }
    max_threads_.store(threads, std::memory_order_relaxed);
  }
  return static_cast<unsigned>(threads);
}

anysm_report LoadedKernel::report(Strings& strings) const {
  const compile::Binary& binary = *binary_.cached().binary;
  const jit::Trace& trace = binary_.cached().trace;
  const std::vector<std::string> rules = binary.with_outcome(info_).rules;
  int spill_bytes = -1;
  for (const compile::Spill& spill : binary.spills) {
    if (spill.symbol == info_.symbol) spill_bytes = spill.bytes;
  }
  return {sizeof(anysm_report),
          binary.kind == compile::Binary::Kind::ptx ? "driver" : strings.keep(trace.origin),
          compile::verdict_name(
              rules.empty() ? built_.verdict : std::max(built_.verdict, compile::Verdict::lowered)),
          built_.variant.c_str(),
          built_.input_name(),
          strings.keep(binary.compiler.text()),
          strings.keep(base::join(rules, ", ")),
          strings.keep(trace.miss),
          cuda::device_target(driver_, device_).sm.number,
          built_.cuda_arch,
          attribute(cuda::kRegisterCount),
          attribute(cuda::kMaxThreadsPerBlock),
          attribute(cuda::kStaticSharedBytes),
          attribute(cuda::kLocalBytes),
          spill_bytes,
          trace.cache_seconds,
          trace.compile_seconds,
          trace.assemble_seconds,
          load_seconds_};
}

}  // namespace anysm::launch
