// Code means the same from its source as from its package on a machine with only a driver.
#include "gpu/device.hpp"
#include "support/prebuilt.hpp"

namespace anysm::test {
namespace {

class Shipped : public Gpu, public testing::WithParamInterface<bool> {
 protected:
  Module load(const spec::Spec& spec, const std::string& max_arch = "") {
    spec::ResolvedSpec packed = spec::resolve(spec).package->spec();
    SettingMap settings{{"ANYSM_MAX_ARCH", max_arch}, {"ANYSM_CACHE_DIR", "none"}};
    if (GetParam()) {
      compile::add_baseline_ptx(packed, context_of({12, 13}));
      settings["ANYSM_TOOLKITS"] = "none";
    }
    return runtime(settings).load_file(write("k.anysm", spec::write_package(packed)));
  }
  static spec::Spec of_case(const char* name) { return {"", {{case_path(name)}}}; }
  static int answer_of_warp(const Module& module, unsigned warps = 1) {
    const Buffer<int> out({0, 0, 0});
    module.kernel<int*>("answer").launch(grid(1, 32 * warps), out.data());
    return out.read()[0];
  }
};

TEST_P(Shipped, LanesOfAWarpTakeALockInTurn) {
  EXPECT_EQ(answer_of_warp(load(of_case("bounded_lock.cu"))), 1);
  const Runtime jit = runtime({{"ANYSM_TOOLKITS", GetParam() ? "none" : toolkit_root(13)}});
  EXPECT_EQ(answer_of_warp(jit.load_file(source_path("tests/formats/made_by_0.2/lock.anysm"))), 1);
}

TEST_P(Shipped, EachGpuGetsTheBodyOfAKernel) {
  for (const char* sm : {"", "sm_75", "sm_61"})
    EXPECT_EQ(answer_of_warp(load(of_case("body_for_ampere.cu"), sm)), 32) << sm;
  EXPECT_EQ(answer_of_warp(load(of_case("body_for_hopper.cu")), 4), 90);  // wgmma needs a warpgroup
}

TEST_P(Shipped, LinkedFilesAgreeOnALayout) {
  const spec::Spec spec{"", {{case_path("linked/library.cu")}, {case_path("linked/kernel.cu")}}};
  for (const char* sm : {"", "sm_75"}) EXPECT_EQ(answer_of_warp(load(spec, sm)), 32) << sm;
}

TEST_P(Shipped, KernelsShareAVariableInANamespaceCuda) {
  const Module module = load(of_case("own_namespace.cu"));
  module.kernel<>("set").launch(grid(1, 1));
  EXPECT_EQ(answer_of_warp(module), 43);
}

// The square of 1 + 2^-10 is 1 + 2^-9 once it is rounded to a half.
TEST_P(Shipped, AProductIsRoundedBeforeItsSumIfThatIsAsked) {
  const auto source = [](const char* name, const char* text) {
    return spec::SpecInput{name, spec::InputKind::source, text};
  };
  const spec::SpecInput kernel = source("k.cu", R"(
    #include <cuda_fp16.h>
    __device__ float step(int zero);
    extern "C" __global__ void answer(int* out) {
      const __half a = 1 + step(out[1]), c = -1 - 2 * step(out[2]);
      *out = __half2float(__hadd(__hmul(a, a), c)) == 0 ? 1 : 2;
    }
    #ifdef ALONE
    __device__ float step(int zero) { return 0x1p-10f + zero; }
    #endif)");
  const spec::SpecInput library =
      source("step.cu", "__device__ float step(int zero) { return 0x1p-10f + zero; }");
  EXPECT_EQ(answer_of_warp(load({.inputs = {kernel}, .options = {"-DALONE"}})), 2);
  EXPECT_EQ(answer_of_warp(load({.inputs = {kernel}, .options = {"-DALONE", "--fmad=false"}})), 1);
  EXPECT_EQ(answer_of_warp(load({.inputs = {kernel, library}})), 2);
  EXPECT_EQ(answer_of_warp(load({.inputs = {kernel, library}, .options = {"--fmad=false"}})), 1);
}

INSTANTIATE_TEST_SUITE_P(Code, Shipped, testing::Bool(), [](const auto& test) {
  return test.param ? "WithADriverAlone" : "FromSource";
});

TEST_F(Gpu, AKernelLaunchesAnotherAsItsTail) {
  const Module module = runtime().load_source(R"(
    __global__ void finish(int* out) { *out *= 2; }
    extern "C" __global__ void answer(int* out) {
      finish<<<1, 1, 0, cudaStreamTailLaunch>>>(out);
      *out = 21;
    })");
  EXPECT_EQ(answer_of(module.kernel<int*>("answer")), 42);
}

TEST_F(Gpu, AFatbinOfLtoIrAloneRuns) {
  const Module module = runtime().load_file(source_path("tests/formats/lto_only.fatbin"));
  EXPECT_EQ(answer_of(module.kernel<int*>("answer")), 42);
}

// Each block of a cluster tells the other that its value is there, and then reads the other's.
TEST_F(Gpu, AnArrivalAtAnotherBlocksBarrierWorksUnderOlderIsas) {
  const std::string ptx = R"(.version 8.6
    .target sm_90
    .address_size 64
    .visible .entry answer(.param .u64 out) .reqnctapercluster 2, 1, 1 {
      .shared .align 8 .b64 bar;
      .reg .b32 %rank, %other, %value;
      .reg .b64 %at, %out;
      .reg .pred %done;
      ld.param.u64 %out, [out];
      mbarrier.init.shared.b64 [bar], 1;
      fence.mbarrier_init.release.cluster;
      barrier.cluster.arrive;
      barrier.cluster.wait;
      mov.u32 %rank, %cluster_ctarank;
      xor.b32 %other, %rank, 1;
      mad.wide.u32 %at, %rank, 4, %out;
      st.global.u32 [%at+4], 21;
      cvta.shared.u64 %at, bar;
      mapa.u64 %at, %at, %other;
      mbarrier.arrive.release.cluster.b64 _, [%at];
    wait:
      mbarrier.try_wait.parity.relaxed.cluster.shared::cta.b64 %done, [bar], 0;
      @!%done bra wait;
      fence.acq_rel.cluster;
      mad.wide.u32 %at, %other, 4, %out;
      ld.global.u32 %value, [%at+4];
      red.global.add.u32 [%out], %value;
      barrier.cluster.arrive;
      barrier.cluster.wait;
      ret;
    })";
  const Runtime jit = runtime();
  for (const char* driver : {"520", "555"}) {
    const BuildResult lowered = jit.lower(Spec().ptx(ptx), {"90", driver});
    EXPECT_EQ(lowered.verdict, "lowered");
    const Buffer<int> out({0, 0, 0});
    jit.load(Spec().ptx(lowered.code)).kernel<int*>("answer").launch(grid(2, 1), out.data());
    EXPECT_EQ(out.read()[0], 42) << driver;
  }
}

}  // namespace
}  // namespace anysm::test
