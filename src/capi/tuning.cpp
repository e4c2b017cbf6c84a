#include "base/strings.hpp"
#include "capi/barrier.hpp"
#include "launch/tuner.hpp"

namespace anysm::capi {
namespace {

std::vector<launch::Tunable> space_of(const anysm_tuning& tuning) {
  std::vector<launch::Tunable> space;
  for (size_t at = 0; at < tuning.define_count; ++at) {
    const anysm_tunable& define = required(tuning.defines, "defines")[at];
    space.push_back({required(define.name, "defines[].name"), {}});
    for (size_t i = 0; i < define.value_count; ++i)
      space.back().values.emplace_back(required(required(define.values, "values")[i], "values[]"));
  }
  return space;
}

void add_trials(const anysm_tuning& tuning, launch::TuningRequest& request) {
  std::vector<launch::TrialOutput> outputs;
  for (size_t at = 0; at < tuning.buffer_count; ++at) {
    const anysm_buffer& given = required(tuning.buffers, "buffers")[at];
    request.declared.push_back({reinterpret_cast<cuda::DevicePointer>(given.address), given.size,
                                launch::ParameterType::named(or_empty(given.type)).element});
    if (given.type != nullptr) outputs.push_back({request.declared.back()});
  }
  request.run = [&tuning, outputs](const std::shared_ptr<launch::Module>& module,
                                   const launch::Candidate& candidate) {
    const anysm_status status =
        tuning.run(tuning.user, static_cast<anysm_module*>(module.get()), candidate.data());
    if (status == ANYSM_OK) return outputs;
    throw base::Error(
        status,
        base::format("a trial's `run` failed; the last error was: {}", anysm_last_error_cause()),
        anysm_last_error_fix());
  };
}

}  // namespace
}  // namespace anysm::capi

using namespace anysm::capi;

anysm_status anysm_tune(anysm_runtime* runtime, const anysm_spec* spec, const char* kernel,
                        const anysm_tuning* tuning, anysm_module** module, size_t* chosen,
                        const char** origin) {
  using namespace anysm::launch;
  return guarded([&] {
    required(module, "module");
    required(chosen, "chosen");
    const auto& shared = required(runtime, "runtime")->runtime;
    const anysm_tuning& given = read_struct(tuning, "tuning");
    TuningRequest request{required(spec, "spec")->spec,
                          required(kernel, "kernel"),
                          space_of(given),
                          or_empty(given.problem_size),
                          or_empty(given.file),
                          given.tolerance,
                          given.again != 0};
    request.load = [&](const anysm::spec::Spec& tuned, std::shared_ptr<Trial> trial) {
      return std::make_shared<anysm_module>(shared, tuned, false, std::move(trial));
    };
    if (given.allows != nullptr)
      request.allows = [&](const Candidate& one) {
        return given.allows(given.user, one.data()) != 0;
      };
    if (given.run != nullptr) add_trials(given, request);
    const TuningResult result = tune(*shared, request);
    *module = new anysm_module(shared, request.spec_for(result.chosen), spec->specialize_later);
    std::ranges::copy(result.chosen, chosen);
    if (origin != nullptr) *origin = result.origin;
  });
}
