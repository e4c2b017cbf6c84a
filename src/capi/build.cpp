#include "capi/barrier.hpp"
#include "capi/result.hpp"
#include "fleet/warm.hpp"
#include "jit/one_cubin.hpp"

// Building for a GPU that the caller names.
namespace anysm::capi {
namespace {

struct BuildCall {
  BuildCall(anysm_runtime* given_runtime, const anysm_spec* given_spec, const anysm_target* named)
      : runtime(*required(given_runtime, "runtime")->runtime),
        spec(required(given_spec, "spec")->spec) {
    const anysm_target& checked = read_struct(named, "target");
    target = runtime.settings.target_named(required(checked.sm, "target.sm"),
                                           checked.driver != nullptr ? checked.driver : "");
  }

  fleet::FleetModule module() const {
    fleet::FleetModule opened = fleet::open_fleet_module(spec.name, spec, fleet::Lookup::listed);
    if (opened.unreadable) throw base::Error(*opened.unreadable);
    return opened;
  }

  jit::Runtime& runtime;
  const spec::Spec& spec;
  arch::Target target;
};

}  // namespace
}  // namespace anysm::capi

using namespace anysm::capi;
namespace fleet = anysm::fleet;
namespace jit = anysm::jit;

anysm_status anysm_compile(anysm_runtime* runtime, const anysm_spec* spec,
                           const anysm_target* target, anysm_result** result) {
  return guarded([&] {
    required(result, "result");
    const BuildCall call(runtime, spec, target);
    const jit::OneCubin made = jit::find_or_build_cubin(call.runtime, call.spec, call.target);
    const anysm::compile::BuiltModule& built = made.built;
    fleet::Finding finding = fleet::Finding::of(built, call.target);
    finding.confirmed_by = made.cached->binary->compiler.text();
    finding.cached = !made.cached->trace.compiled();
    *result = new anysm_result(finding, {built, made.build->log() + made.cached->log, call.target},
                               made.cached->binary->code);
  });
}

anysm_status anysm_lower(anysm_runtime* runtime, const anysm_spec* spec, const anysm_target* target,
                         anysm_result** result) {
  return guarded([&] {
    required(result, "result");
    const BuildCall call(runtime, spec, target);
    anysm::compile::BuildContext context = call.runtime.context_for(call.target);
    const anysm::compile::LoweredModule lowered = jit::lower(call.spec, context);
    if (lowered.refusal) throw anysm::base::Error(*lowered.refusal);
    const anysm::compile::BuiltModule& built = lowered.built;
    fleet::Finding finding = fleet::Finding::of(built, call.target);
    finding.needs_driver = true;
    *result =
        new anysm_result(finding, {built, context.record.log, call.target}, built.binaries[0].code);
  });
}

anysm_status anysm_check(anysm_runtime* runtime, const anysm_spec* spec, const anysm_target* target,
                         anysm_result** result) {
  return guarded([&] {
    required(result, "result");
    const BuildCall call(runtime, spec, target);
    fleet::Contents contents;
    fleet::Finding finding = fleet::Checker(call.runtime, fleet::Checker::Nodes::with_toolkit)
                                 .check(call.module(), call.target, &contents);
    *result = new anysm_result(std::move(finding), std::move(contents));
  });
}

anysm_status anysm_warm(anysm_runtime* runtime, const anysm_spec* spec,
                        const anysm_target* target) {
  return guarded([&] {
    const BuildCall call(runtime, spec, target);
    fleet::require_a_store(call.runtime.settings.cache, false);
    const fleet::FleetModule module = call.module();
    std::vector<fleet::WarmJob> jobs{{&module, call.target}};
    fleet::Warmer(call.runtime, jobs, false, [](const fleet::WarmJob&) {}).run();
    if (const auto& problem = jobs[0].outcome.problem) throw anysm::base::Error(*problem);
  });
}
