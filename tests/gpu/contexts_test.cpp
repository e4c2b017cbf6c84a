#include <malloc.h>

#include <thread>

#include "gpu/device.hpp"
#include "support/isolated.hpp"

namespace anysm::test {
namespace {

TEST_F(Gpu, KernelFollowsContextsThatComeAndGo) {
  const auto peek = runtime().load_file(case_path("counters.ptx")).kernel<int*>("peek");
  for (int round = 0; round < 3; ++round) {
    cuda::Context own = nullptr;
    cu("cuCtxCreate_v2", &own, 0U, 0);
    EXPECT_EQ(answer_of(peek), 5);
    EXPECT_EQ(current_context(), own);
    cu("cuCtxDestroy_v2", own);
  }
  EXPECT_EQ(answer_of(peek), 5);
}

TEST_F(Gpu, ADestroyedContextsMemoryMayGoBackToTheSystem) {
  mallopt(M_MMAP_THRESHOLD, 1024);  // so that reading a context after its end is a crash
  const auto peek = runtime().load_file(case_path("counters.ptx")).kernel<int*>("peek");
  const auto other = runtime().load_file(case_path("counters.ptx")).kernel<int*>("peek");
  cuda::Context first = nullptr;
  cuda::Context second = nullptr;
  cu("cuCtxCreate_v2", &second, 0U, 0);
  cu("cuCtxCreate_v2", &first, 0U, 0);
  EXPECT_EQ(answer_of(peek), 5);
  EXPECT_EQ(answer_of(other), 5);
  cu("cuCtxDestroy_v2", first);
  EXPECT_EQ(answer_of(peek), 5);
  cu("cuCtxDestroy_v2", second);
}

TEST_F(Gpu, AModuleLeavesThePrimaryContextToItsOwner) {
  const auto is_active = [] {
    unsigned flags = 0;
    int active = 0;
    cu("cuDevicePrimaryCtxGetState", 0, &flags, &active);
    return active != 0;
  };
  isolated([&] {
    const auto peek = runtime().load_file(case_path("counters.ptx")).kernel<int*>("peek");
    EXPECT_EQ(answer_of(peek), 5);
    EXPECT_TRUE(is_active());
    cu("cuDevicePrimaryCtxRelease_v2", 0);
    EXPECT_FALSE(is_active());
  });
}

TEST_F(Gpu, ThreadWithNoContextUsesTheModulesAndThenThePrimary) {
  cuda::Context own = nullptr;
  cu("cuCtxCreate_v2", &own, 0U, 0);
  const auto fill = runtime().load_file(case_path("counters.ptx")).kernel<int*, int>("fill");
  for (const int value : {1, 2}) {
    {
      const Buffer<int> out({0});
      std::thread([&] {
        EXPECT_NO_THROW(fill.launch(grid(1, 1), out.data(), value));
        EXPECT_EQ(current_context(), nullptr);
      }).join();
      EXPECT_EQ(out.read()[0], value);
    }
    if (value == 1) cu("cuCtxDestroy_v2", own);
  }
}

TEST_F(Gpu, StreamOfAnotherContextTakesTheLaunchThere) {
  const Buffer<int> out({0});
  cuda::Stream stream = new_stream();
  cuda::Context own = nullptr;
  cu("cuCtxCreate_v2", &own, 0U, 0);
  const auto fill = runtime().load_file(case_path("counters.ptx")).kernel<int*, int>("fill");
  fill.launch(grid(1, 1).on(stream), out.data(), 3);
  EXPECT_EQ(current_context(), own);
  cu("cuCtxDestroy_v2", own);
  cu("cuStreamSynchronize", stream);
  EXPECT_EQ(out.read()[0], 3);
}

TEST_F(Gpu, WorksBesideTheRuntimeApiAndItsReset) {
  const std::string cudart = toolkit_root(13) + "/lib64/libcudart.so.13";
  if (!base::is_file(cudart)) GTEST_SKIP() << "no " << cudart;
  const auto rt = [&](const char* name, auto... arguments) {
    ASSERT_EQ(call_in(cudart, name, arguments...), 0) << name;
  };
  const Module module = runtime().load_file(case_path("counters.ptx"));
  const auto fill = module.kernel<int*, int>("fill");
  for (int round = 0; round < 2; ++round) {
    int* device = nullptr;
    cuda::Stream created = nullptr;
    rt("cudaMalloc", &device, sizeof(int));
    rt("cudaStreamCreate", &created);
    int value = 0;
    for (cuda::Stream stream : {created, cuda::Stream{}, reinterpret_cast<cuda::Stream>(2)}) {
      int seen = 0;
      fill.launch(grid(1, 1).on(stream), device, ++value);
      rt("cudaStreamSynchronize", stream);
      rt("cudaMemcpy", &seen, device, sizeof seen, 2);
      EXPECT_EQ(seen, value);
    }
    rt("cudaDeviceReset");
    module.kernel<int>("bump").launch(grid(1, 1), 1);  // before the runtime API wakes the context
    rt("cudaDeviceSynchronize");
    EXPECT_EQ(answer_of(module.kernel<int*>("peek")), 6);
  }
}

TEST_F(Gpu, ThirtyTwoThreadsLoadAndLaunchAcrossAReset) {
  const Runtime jit = runtime();
  const auto shared = jit.load_file(case_path("counters.ptx"));
  for (int round = 0; round < 2; ++round) {
    std::vector<std::thread> threads;
    threads.reserve(32);
    for (int index = 0; index < 32; ++index) {
      threads.emplace_back([&, index] {
        cu("cuCtxSetCurrent", primary_);
        EXPECT_EQ(
            answer_of(
                jit.load_source(answer_source(std::to_string(index % 4))).kernel<int*>("answer")),
            index % 4);
        for (int i = 0; i < 10; ++i) shared.kernel<int>("bump").launch(grid(1, 1), 1);
      });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(answer_of(shared.kernel<int*>("peek")), 325);
    cu("cuDevicePrimaryCtxReset_v2", 0);
    cu("cuDevicePrimaryCtxRetain", &primary_, 0);
  }
  EXPECT_EQ(count_notes("compiling"), 4);
}

}  // namespace
}  // namespace anysm::test
