#include <sys/resource.h>

#include <clocale>
#include <csignal>
#include <thread>

#include "cuda/driver/driver.hpp"
#include "launch/fixture.hpp"
#include "support/leaks.hpp"
#include "support/scoped_env.hpp"

namespace anysm::test {
namespace {

void on_signal(int, siginfo_t*, void*) {}

TEST_F(FakeGpu, SignalsLocaleStackLimitAndContextAreUnchanged) {
  isolated([&] {
    struct sigaction action {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO;
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
    const std::string locale = std::setlocale(LC_ALL, "C.UTF-8");
    rlimit stack{};
    getrlimit(RLIMIT_STACK, &stack);

    runtime().load_source(kEmptyKernel).kernel<>("k").launch(cover(1));
    runtime()
        .load(Spec()
                  .source("__device__ void f(); __global__ void k() { f(); }")
                  .source("__device__ void f() {}", "f.cu"))
        .kernel<>("k");
    sum_squares(runtime());

    for (const int number : {SIGINT, SIGTERM}) {
      sigaction(number, nullptr, &action);
      EXPECT_EQ(action.sa_sigaction, on_signal);
      EXPECT_NE(action.sa_flags & SA_SIGINFO, 0);
    }
    EXPECT_EQ(std::setlocale(LC_ALL, nullptr), locale);
    rlimit after{};
    getrlimit(RLIMIT_STACK, &after);
    EXPECT_EQ(after.rlim_cur, stack.rlim_cur);
    EXPECT_EQ(fake::current_context(), context_);
  });
}

TEST_F(FakeGpu, TenThousandLoadsLeaveMemoryAndDescriptorsFlat) {
  const Runtime jit = runtime({{"ANYSM_LOG", "warning"}});
  expect_flat_over_ten_thousand([&](int count) {
    for (int i = 0; i < count; ++i) sum_squares(jit);
    EXPECT_EQ(fake::live().modules + fake::live().libraries, 0);
    use({});  // the fake driver's own record of loads
  });
}

TEST_F(FakeGpu, ForkedChildGetsAnErrorAndCanStillCleanUp) {
  Module module = runtime().load_file(case_path("counters.ptx"));
  module.preload();
  module.wait();
  Child child([&] {
    const bool refused =
        throws([&] { module.untyped_kernel("fill"); }, ANYSM_ERROR_FORKED, {"fork"});
    const int calls = fake::calls();
    module = {};
    return refused && fake::calls() == calls ? 0 : 1;
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(FakeGpu, CodeOfDestroyedContextsIsUnloadedAndReportsStay) {
  const Module module = runtime().load_file(case_path("counters.ptx"));
  const auto kernel = module.kernel<int>("bump");
  const int before = fake::live().libraries;
  Report first{};
  for (int round = 0; round < 50; ++round) {
    CUctx_st* context = fake::create_context(0);
    fake::set_current(context);
    CUstream_st* stream = fake::create_stream(context);
    fake::begin_capture(stream);
    kernel.launch(cover(1).on(stream), round);
    fake::end_capture(stream);
    if (round == 0) first = kernel.report();
    fake::set_current(context_);
    fake::destroy_context(context);
  }
  EXPECT_EQ(fake::live().libraries, before + 1);
  EXPECT_STREQ(first.compiler, "ptxas 13.0");
  const size_t loads = fake::loads().size();
  kernel.launch(cover(1), 1);
  EXPECT_EQ(fake::loads().size(), loads);
}

TEST_F(FakeGpu, LogCallbackMayWaitForAThreadThatWantsTheSameKernel) {
  Module module;
  int waits = 0;
  const auto log = [&](anysm_log_level, const char* message) {
    if (!std::string_view(message).starts_with("compiling")) return;
    std::thread([&] { module.kernel<>("k"); }).join();
    ++waits;
  };
  module = Runtime({{{"ANYSM_LOG", "debug"},
                     {"ANYSM_CACHE_DIR", path("cache")},
                     {"ANYSM_TOOLKITS", toolkit_root(13)}},
                    log})
               .load_source(kEmptyKernel);
  module.kernel<>("k");
  EXPECT_EQ(waits, 1);
}

TEST_F(FakeGpu, LogUserIsReleasedLastEvenWithNoCallback) {
  int released = 0;
  anysm_runtime_options options{.size = sizeof options, .log_user = &released};
  options.log_release = [](void* user) { ++*static_cast<int*>(user); };
  anysm_runtime* jit = nullptr;
  anysm_module* module = nullptr;
  ASSERT_EQ(anysm_runtime_create(&options, &jit), ANYSM_OK);
  ASSERT_EQ(anysm_module_load(jit, Spec().ptx(kEmptyPtx).handle(), &module), ANYSM_OK);
  anysm_runtime_destroy(jit);
  EXPECT_EQ(released, 0);
  anysm_module_destroy(module);
  EXPECT_EQ(released, 1);
}

TEST_F(FakeGpu, SettingThatEqualsTheEnvironmentsOutlivesIt) {
  std::optional<ScopedEnv> variable(std::in_place, "ANYSM_TOOLKITS", toolkit_root(12));
  const Runtime jit = runtime({{"ANYSM_TOOLKITS", toolkit_root(12)}});
  variable.emplace("ANYSM_TOOLKITS", toolkit_root(13));
  EXPECT_EQ(jit.compile(Spec().ptx(kEmptyPtx), {"90"}).compiler, "ptxas 12.9");
}

TEST_F(FakeGpu, ManyModulesThatAreLoweredAlikeWarnOnce) {
  use({{{"T4", 75}}});
  const Runtime jit = runtime();
  for (int trace = 0; trace < 3; ++trace) {
    jit.load_ptx(
           base::format(".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry k() {{\n"
                        ".reg .b32 b;\nredux.sync.add.s32 b, {}, -1;\nret;\n}}\n",
                        trace))
        .kernel<>("k");
  }
  EXPECT_THAT(warnings(), testing::ElementsAre(testing::HasSubstr("redux")));
}

TEST(Driver, AbsenceIsExplained) {
  EXPECT_TRUE(fails_with([] { cuda::Driver::open("libcuda-absent.so.1"); }, ANYSM_ERROR_NO_DRIVER,
                         {"--gpus"}));
  EXPECT_TRUE(
      fails_with([] { cuda::Driver::open("libm.so.6"); }, ANYSM_ERROR_DRIVER_TOO_OLD, {"418"}));
}

}  // namespace
}  // namespace anysm::test
