#include "base/os/platform.hpp"
#include "cuda/driver/driver_devices.hpp"
#include "cuda/driver/driver_link.hpp"
#include "fake_driver/control.hpp"
#include "tools.hpp"

// The driver's table, against the fake driver; and that the fake refuses what the real one does.
namespace anysm::cuda {
namespace {

constexpr const char* kPutKernel = ".visible .entry put(.param .b32 value) { ret; }";

Driver start_fake(const fake::Machine& machine) {
  fake::reset(machine);
  Driver driver = Driver::open(driver_file_name());
  fake::set_current(fake::create_context(0));
  return driver;
}

Result load_result(const Driver& driver, const std::string& image) {
  Module module = nullptr;
  return driver.module_load(&module, image.c_str(), 0, nullptr, nullptr);
}

TEST(FakeDriver, ListsGpusAndHidesNewerEntryPoints) {
  const Driver old = start_fake({{{"Tesla K80", 37}, {"Future", 130}}, 11040});
  const std::vector<arch::Target> gpus = list_gpus(old);
  ASSERT_EQ(gpus.size(), 2);
  EXPECT_EQ(gpus[0].gpu_name, "Tesla K80");
  EXPECT_EQ(gpus[1].sm, arch::Sm{130});
  EXPECT_EQ(old.version, (arch::Cuda{11, 4}));
  if (!base::on_windows()) {  // a DLL cannot hide it
    EXPECT_EQ(old.launch_ex, nullptr);
  }
  EXPECT_EQ(old.library_load, nullptr);
  const Driver recent = start_fake({});
  EXPECT_NE(recent.launch_ex, nullptr);
  EXPECT_NE(recent.library_load, nullptr);
}

TEST(FakeDriver, FailsToStart) {
  const auto fails = [](int result, anysm_status code) {
    return test::fails_with([&] { start_fake({.init_error = result}); }, code);
  };
  EXPECT_TRUE(fails(34, ANYSM_ERROR_STUB_DRIVER));
  EXPECT_TRUE(fails(100, ANYSM_ERROR_NO_GPU));
  EXPECT_TRUE(fails(803, ANYSM_ERROR_DRIVER_MISMATCH));
  EXPECT_TRUE(fails(804, ANYSM_ERROR_DRIVER_MISMATCH));
  EXPECT_TRUE(test::fails_with([] { start_fake({.driver = 10000}); }, ANYSM_ERROR_DRIVER_TOO_OLD));
}

TEST(FakeDriver, RefusesCodeThatDoesNotFit) {
  const std::string ptx = ptx_with(kPutKernel);
  const auto cubin = [&](int major, int sm) {
    return code_of(real_ptxas(major).assemble({ptx, "in", {sm}}));
  };
  Driver driver = start_fake({{{"A10", 86}}, 12020});
  EXPECT_EQ(load_result(driver, cubin(12, 80)), kSuccess);
  EXPECT_EQ(load_result(driver, cubin(12, 89)), kNoImageForGpu);
  EXPECT_EQ(load_result(driver, cubin(13, 86)), kInvalidImage);
  EXPECT_EQ(load_result(driver, ptx), kSuccess);
  EXPECT_EQ(load_result(driver, ".version 8.3\n.target sm_50\n.address_size 64\n"), kPtxTooNew);
  EXPECT_EQ(load_result(driver, ".version 8.2\n.target sm_89\n.address_size 64\n"), kInvalidPtx);
  EXPECT_EQ(fake::live().modules, 2);
  driver = start_fake({.jit_error = 221});
  EXPECT_EQ(load_result(driver, ptx), kJitLibraryMissing);
}

TEST(FakeDriver, RecordsLaunchesUntilTheContextIsMadeAgain) {
  const Driver driver = start_fake({});
  Module module = nullptr;
  Function function = nullptr;
  ASSERT_EQ(driver.module_load(&module, ptx_with(kPutKernel).c_str(), 0, nullptr, nullptr),
            kSuccess);
  ASSERT_EQ(driver.module_get_function(&function, module, "put"), kSuccess);
  std::string value = "abcd";
  void* argument = value.data();
  const auto launch = [&](unsigned shared) {
    return driver.launch(function, 2, 1, 1, 64, 1, 1, shared, nullptr, &argument, nullptr);
  };
  EXPECT_EQ(launch(60000), kInvalidValue);
  EXPECT_EQ(driver.function_set_attribute(function, kMaxDynamicSharedBytes, 60000), kSuccess);
  fake::fail_call("cuLaunchKernel", 2, kOutOfMemory);
  EXPECT_EQ(launch(60000), kSuccess);
  EXPECT_EQ(launch(0), kOutOfMemory);
  EXPECT_EQ(fake::calls("cuLaunchKernel"), 3);
  ASSERT_EQ(fake::launches().size(), 1);
  EXPECT_THAT(fake::launches()[0].arguments, ElementsAre("abcd"));

  const Context first = fake::current_context();
  fake::destroy_context(first);
  fake::set_current(fake::create_context(0));
  EXPECT_EQ(fake::current_context(), first);
  EXPECT_EQ(fake::live(), fake::Live{.contexts = 1});
  EXPECT_NE(launch(0), kSuccess);
}

TEST(FakeDriver, AllocatingSpoilsACaptureUnlessRelaxed) {
  const Driver driver = start_fake({});
  const Stream stream = fake::create_stream(fake::current_context());
  DevicePointer pointer = 0;
  for (const int wanted : {0, kCaptureModeRelaxed}) {
    int mode = wanted;
    driver.exchange_capture_mode(&mode);
    fake::begin_capture(stream);
    EXPECT_EQ(driver.memory_allocate(&pointer, 1) == kSuccess, wanted != 0);
    EXPECT_EQ(fake::end_capture(stream), wanted != 0);
  }
}

TEST(FakeDriver, Links) {
  const Driver driver = start_fake({{{"GTX 1080", 61}}, 11040});
  const DriverLinkInput input{kJitPtx, "a.ptx", ptx_with(kPutKernel)};
  EXPECT_EQ(load_result(driver, link_with_driver(driver, {input}, {})), kSuccess);
  EXPECT_TRUE(test::fails_with(
      [&] {
        link_with_driver(driver, {input, input}, {});
      },
      ANYSM_ERROR_LINK, {"put"}));
  EXPECT_EQ(fake::live().links, 0);
}

}  // namespace
}  // namespace anysm::cuda
