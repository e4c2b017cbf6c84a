// Launches that ask for more shared memory than the GPU has, on the fake driver.
#include "launch/fixture.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string kernel_with(const std::string& array) {
  return array + R"(
    __device__ int launches;
    extern "C" __global__ void k(int at) { words[at] = at; launches += words[threadIdx.x]; })";
}

class Spill : public FakeGpu {
 protected:
  Spill() { use({{{"Ampere", 86}}}); }

  const Spec dynamic = Spec().source(kernel_with("extern __shared__ int words[];"));
  const Spec fixed = Spec().source(kernel_with("__shared__ int words[20000];"));
};

TEST_F(Spill, OnlyALaunchThatDoesNotFitGoesToTheTwin) {
  const Runtime jit = runtime();
  const auto kernel = jit.load(dynamic).kernel<int>("k");
  kernel.launch(grid(1, 32).shared_bytes(99 << 10), 7);
  EXPECT_EQ(fake::loads().size(), 1U);
  EXPECT_THAT(warnings(), testing::IsEmpty());
  for (const int kilobytes : {150, 140})
    kernel.launch(grid(1, 32).shared_bytes(kilobytes << 10), 7);
  EXPECT_EQ(fake::loads().size(), 2U);
  EXPECT_EQ(fake::launches().back().shared_bytes, 99U << 10);
  EXPECT_EQ(fake::launches().back().arguments, fake::launches().front().arguments);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("needs 150 KB of shared memory")));
}

TEST_F(Spill, TheTwinComesFromTheCacheAndNeedsNoCompilerThen) {
  runtime().load(dynamic).kernel<int>("k").launch(grid(1, 32).shared_bytes(150 << 10), 7);
  const Runtime jit = runtime({{"ANYSM_TOOLKITS", "none"}, {"ANYSM_CACHE_ONLY", "1"}});
  jit.load(dynamic).kernel<int>("k").launch(grid(1, 32).shared_bytes(150 << 10), 7);
  EXPECT_EQ(jit.counters().hits, 2U);
}

TEST_F(Spill, StaticMemoryBecomesDynamicAndSoCannotBeTakenAway) {
  runtime().load(fixed).kernel<int>("k").launch(grid(1, 32), 7);
  EXPECT_EQ(fake::launches().back().shared_bytes, 80016U);
  EXPECT_EQ(runtime().check(fixed, {"86"}).verdict, "lowered");
  EXPECT_TRUE(throws([&] { runtime().compile(fixed, {"86"}); }, ANYSM_ERROR_UNSUPPORTED,
                     {"only where anysm launches it"}));
  EXPECT_TRUE(throws([&] { runtime().lower(fixed, {"86"}); }, ANYSM_ERROR_UNSUPPORTED,
                     {"only where anysm launches it"}));
}

TEST_F(Spill, AFirstLaunchDoesNotSpoilACapture) {
  const auto kernel = runtime().load(dynamic).kernel<int>("k");
  CUstream_st* stream = fake::create_stream(context_);
  fake::begin_capture(stream);
  kernel.launch(grid(1, 32).shared_bytes(150 << 10).on(stream), 7);
  EXPECT_TRUE(fake::end_capture(stream));
}

TEST_F(Spill, WhatStandsInTheWayIsNamed) {
  const auto launching = [&](const Spec& spec, unsigned bytes) {
    return [=, this] {
      runtime().load(spec).kernel<int>("k").launch(grid(1, 32).shared_bytes(bytes), 7);
    };
  };
  EXPECT_TRUE(throws(launching(dynamic, 2 << 20), ANYSM_ERROR_LAUNCH, {"only 1048576"}));
  const Spec as_written =
      Spec().source(kernel_with("extern __shared__ int words[];")).flags(ANYSM_NO_LOWERING);
  EXPECT_TRUE(throws(launching(as_written, 150 << 10), ANYSM_ERROR_LAUNCH, {"turn lowering on"}));

  const auto kernel = runtime().load(dynamic).kernel<int>("k");
  const auto launch = [&] { kernel.launch(grid(1, 32).shared_bytes(900 << 10), 7); };
  fake::fail_call("cuMemAlloc_v2", 1, cuda::kOutOfMemory);
  EXPECT_TRUE(throws(launch, ANYSM_ERROR_LAUNCH, {"9 MB of global memory", "free"}));
  launch();
  EXPECT_EQ(fake::launches().size(), 1U);
}

}  // namespace
}  // namespace anysm::test
