#include <thread>

#include "arch/versions.hpp"
#include "base/strings.hpp"
#include "launch/fixture.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

fake::Machine machine_of(int sm, int driver = 13000) { return {{{"Fake GPU", sm}}, driver}; }

struct FleetMachine {
  int sm;
  int driver;
};

std::vector<FleetMachine> fleet_and_a_future_gpu() {
  std::vector<FleetMachine> machines{{150, 14000}};
  const std::vector<std::string> lines = base::split(base::read_file(case_path("fleet.csv")), "\n");
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::vector<std::string> cells = base::split(lines[i], ",");
    const arch::Cuda driver = arch::parse_driver(cells[2]);
    machines.push_back({arch::parse_sm(cells[1]).number, driver.major * 1000 + driver.minor * 10});
  }
  return machines;
}

class FleetGpu : public FakeGpu, public testing::WithParamInterface<FleetMachine> {};

// The fake driver refuses a cubin or PTX that the real one would, so loading is the assertion.
TEST_P(FleetGpu, RunsPtxWithEachMixOfToolchainsAndSourceWithAnyNvrtc) {
  isolated([&] {
    use(machine_of(GetParam().sm, GetParam().driver));
    for (int mix = 0; mix < 8; ++mix) {
      std::string toolkits = "none";
      for (int bit = 0; bit < 3; ++bit) {
        if ((mix >> bit & 1) != 0) toolkits += ":" + toolkit_root(11 + bit);
      }
      const Runtime jit = runtime({{"ANYSM_TOOLKITS", toolkits}, {"ANYSM_CACHE_DIR", "none"}});
      sum_squares(jit, "sum_squares_sm61.ptx").launch(cover(3), nullptr, nullptr, 3);
      sum_squares(jit, "sum_squares_isa90.ptx").launch(cover(3), nullptr, nullptr, 3);
      if (mix != 0) jit.load_source(kEmptyKernel).kernel<>("k").launch(cover(1));
    }
    EXPECT_EQ(fake::launches().size(), 23);
  });
}

INSTANTIATE_TEST_SUITE_P(Fleet, FleetGpu, testing::ValuesIn(fleet_and_a_future_gpu()),
                         [](const auto& row) {
                           return base::format("sm{}_cuda{}", row.param.sm, row.param.driver);
                         });

TEST_F(FakeGpu, MixedGpusUseTwoCompilersAndOneRefusalSparesTheOther) {
  use({{{"New", 120}, {"Old", 61}}});
  CUctx_st* old_context = fake::create_context(1);
  const Runtime jit = runtime();
  const auto kernel = jit.load_source(kEmptyKernel).kernel<>("k");
  const auto tile =
      jit.load_file(case_path("four_bit_tile.cu")).kernel<void*, void*, void*>("tile");
  CUstream_st* old_stream = fake::create_stream(old_context);
  kernel.launch(cover(1).on(old_stream));
  EXPECT_TRUE(throws([&] { tile.launch(cover(32).on(old_stream), nullptr, nullptr, nullptr); },
                     ANYSM_ERROR_UNSUPPORTED, {"Old (sm_61", "wmma", "sm_75"}));
  tile.launch(cover(32), nullptr, nullptr, nullptr);
  EXPECT_EQ(fake::current_context(), context_);
  EXPECT_EQ(fake::launches().at(0).image.sm, 61);
  EXPECT_EQ(fake::launches().at(1).image.sm, 120);
  EXPECT_STREQ(kernel.report().compiler, "NVRTC 13.0");
  fake::set_current(old_context);
  EXPECT_STREQ(kernel.report().compiler, "NVRTC 12.9");
}

TEST_F(FakeGpu, PascalWithOnlyCuda13IsLoweredWithOneWarning) {
  use(machine_of(61));
  const Module module =
      runtime({{"ANYSM_TOOLKITS", toolkit_root(13)}})
          .load_source(
              "template <int> __global__ void t(int* x) { *x = __match_any_sync(~0u, *x); }");
  const auto kernel = module.kernel<int*>("t<1>");
  module.kernel<int*>("t<2>");
  EXPECT_STREQ(kernel.report().verdict, "lowered");
  EXPECT_EQ(kernel.report().cuda_arch, 750);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("match.any")));
}

class DriverAge : public FakeGpu, public testing::WithParamInterface<int> {};

TEST_P(DriverAge, ContextsAreToldApartAtTheSameAddress) {
  isolated([&] {
    use(machine_of(75, GetParam()));
    const auto kernel = sum_squares(runtime());
    fake::destroy_context(context_);
    ASSERT_EQ(fake::create_context(0), context_);
    fake::set_current(context_);
    kernel.launch(cover(1), nullptr, nullptr, 1);
    EXPECT_EQ(fake::loads().size(), 2);
    std::thread([&] {
      kernel.launch(cover(1), nullptr, nullptr, 1);
      EXPECT_EQ(fake::current_context(), nullptr);
    }).join();
    EXPECT_EQ(fake::launches().size(), 2);
  });
}

TEST_P(DriverAge, ADestroyedContextIsNeverAskedForItsId) {
  isolated([&] {
    use(machine_of(75, GetParam()));
    CUctx_st* next = fake::create_context(0);
    {
      const auto kernel = sum_squares(runtime());
      fake::destroy_context(context_);
      fake::set_current(next);
      kernel.launch(cover(1), nullptr, nullptr, 1);
      fake::destroy_context(next);
      kernel.launch(cover(1), nullptr, nullptr, 1);
    }
    EXPECT_EQ(fake::launches().size(), 2);
    EXPECT_EQ(fake::calls(fake::kIdOfDestroyedContext), 0);
  });
}

TEST_P(DriverAge, CodeInThePrimaryContextIsUnloadedUnlessAResetTookIt) {
  isolated([&] {
    use(machine_of(75, GetParam()));
    fake::set_current(nullptr);
    sum_squares(runtime());
    EXPECT_EQ(fake::calls("cuModuleUnload"), 1);
    EXPECT_EQ(fake::live().modules + fake::live().libraries, 0);
    for (const bool is_used_again : {true, false}) {
      const auto kernel = sum_squares(runtime());
      kernel.launch(cover(1), nullptr, nullptr, 1);
      if (is_used_again) {
        fake::reset_primary_context(0);
      } else {
        fake::destroy_context(fake::launches().back().context);
      }
    }
    EXPECT_EQ(fake::calls("cuModuleUnload"), 1);
    EXPECT_EQ(fake::calls(fake::kIdOfDestroyedContext), 0);
  });
}

TEST_P(DriverAge, CaptureSurvivesLoadsAndUnloads) {
  isolated([&] {
    use(machine_of(75, GetParam()));
    CUstream_st* stream = fake::create_stream(context_);
    fake::begin_capture(stream);
    sum_squares(runtime());
    EXPECT_EQ(fake::live().modules + fake::live().libraries, 0);
    sum_squares(runtime()).launch(cover(1).on(stream), nullptr, nullptr, 1);
    EXPECT_EQ(fake::live().modules + fake::live().libraries, 1);
    EXPECT_TRUE(fake::end_capture(stream));
  });
}

TEST_P(DriverAge, AnErrorFromEachCallLeaksNothing) {
  isolated([&] {
    use(machine_of(75, GetParam()));
    CUstream_st* stream = fake::create_stream(fake::create_context(0));
    const auto work = [&] {
      const Module module = runtime({{"ANYSM_TOOLKITS", "none"}, {"ANYSM_CACHE_DIR", "none"}})
                                .load_file(case_path("counters.ptx"));
      module.global("counter");
      const auto bump = module.kernel<int>("bump");
      bump.launch(grid(1, 1).shared_bytes(50000).on(stream), 1);
      bump.report();
    };
    work();
    int failures = 0;
    for (int nth = 1; !fake::failure_pending(); ++nth) {
      const fake::Live before = fake::live();
      fake::fail_call("", nth, 999);
      try {
        work();
        fake::set_current(context_);  // where the call that failed was one that undoes another
      } catch (const Error& error) {
        ++failures;
        EXPECT_THAT(error.what(),
                    testing::AllOf(testing::StartsWith("cannot "), HasSubstr("fix: ")))
            << nth;
        EXPECT_EQ(fake::live(), before) << nth << ": " << error.what();
        EXPECT_EQ(fake::current_context(), context_) << nth;
      }
    }
    EXPECT_GT(failures, 20);
  });
}

INSTANTIATE_TEST_SUITE_P(Drivers, DriverAge, testing::Values(10010, 11040, 13000));

struct BrokenDriver {
  int error;
  anysm_status status;
  const char* phrase;
};

class DriverFault : public FakeGpu, public testing::WithParamInterface<BrokenDriver> {};

TEST_P(DriverFault, IsExplained) {
  isolated([&] {
    fake::Machine machine;
    (GetParam().status == ANYSM_ERROR_NO_PTX_JIT ? machine.jit_error : machine.init_error) =
        GetParam().error;
    fake::reset(machine);
    EXPECT_TRUE(throws(
        [&] {
          sum_squares(runtime({{"ANYSM_TOOLKITS", "none"}}));
        },
        GetParam().status, {GetParam().phrase, "fix: "}));
  });
}

INSTANTIATE_TEST_SUITE_P(
    Faults, DriverFault,
    testing::Values(BrokenDriver{34, ANYSM_ERROR_STUB_DRIVER, "stub"},
                    BrokenDriver{100, ANYSM_ERROR_NO_GPU, "CUDA_VISIBLE_DEVICES"},
                    BrokenDriver{802, ANYSM_ERROR_DRIVER, "nvidia-fabricmanager"},
                    BrokenDriver{46, ANYSM_ERROR_DRIVER, "compute mode"},
                    BrokenDriver{803, ANYSM_ERROR_DRIVER_MISMATCH, "reboot"},
                    BrokenDriver{804, ANYSM_ERROR_DRIVER_MISMATCH, "cuda-compat"},
                    BrokenDriver{221, ANYSM_ERROR_NO_PTX_JIT, "ptxjitcompiler"},
                    BrokenDriver{223, ANYSM_ERROR_NO_PTX_JIT, "CUDA_DISABLE_PTX_JIT"}));

}  // namespace
}  // namespace anysm::test
