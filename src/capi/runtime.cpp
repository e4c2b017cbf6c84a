#include "capi/barrier.hpp"

namespace anysm::capi {
namespace {

// A runtime with what its host has lent it.
struct HostedRuntime {
  struct Loan {
    ~Loan() {
      if (release != nullptr) release(user);
    }
    void* user = nullptr;
    void (*release)(void*) = nullptr;
  };

  HostedRuntime(jit::Settings settings, base::Log::Callback log)
      : runtime(std::move(settings), std::move(log)) {}

  Loan loan;  // first, so that it goes last
  jit::Runtime runtime;
};

anysm_runtime* create_runtime(const anysm_runtime_options& options) {
  jit::Overrides overrides;
  for (size_t i = 0; i < options.setting_count; ++i) {
    const anysm_setting& setting = required(options.settings, "settings")[i];
    overrides[required(setting.name, "settings[].name")] =
        required(setting.value, "settings[].value");
  }
  base::Log::Callback callback;
  if (options.log != nullptr) {
    callback = [log = options.log, user = options.log_user](anysm_log_level level,
                                                            const std::string& message) {
      log(user, level, message.c_str());
    };
  }
  const auto hosted = std::make_shared<HostedRuntime>(jit::Settings::read(overrides), callback);
  auto* created = new anysm_runtime{{hosted, &hosted->runtime}};
  hosted->loan.user = options.log_user;
  hosted->loan.release = options.log_release;
  return created;
}

}  // namespace
}  // namespace anysm::capi

using namespace anysm::capi;

const char* anysm_version(void) { return ANYSM_VERSION; }

anysm_status anysm_runtime_create(const anysm_runtime_options* options, anysm_runtime** runtime) {
  return guarded([&] {
    required(runtime, "runtime");
    *runtime = create_runtime(options != nullptr ? read_struct(options, "options")
                                                 : anysm_runtime_options{});
  });
}

void anysm_runtime_destroy(anysm_runtime* runtime) { delete runtime; }

anysm_status anysm_runtime_counters(const anysm_runtime* runtime, anysm_counters* counters) {
  return guarded([&] {
    const auto& counted = required(runtime, "runtime")->runtime->counters;
    write_struct(counters, {0, counted.hits, counted.misses, counted.compiles}, "counters");
  });
}
