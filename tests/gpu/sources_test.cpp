// Source and PTX as people have them, which need more than NVRTC or ptxas alone.
#include <cmath>
#include <limits>

#include "base/os/files.hpp"
#include "gpu/device.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

std::vector<float> after_launch(const Module& module, const char* kernel,
                                const std::vector<float>& values, unsigned threads = 1) {
  const Buffer<float> data(values);
  module.kernel<float*>(kernel).launch(grid(1, threads), data.data());
  return data.read();
}

TEST_F(Gpu, CubAndThrustRun) {
  const Runtime jit = runtime();
  const Module module =
      jit.load(Spec().source(base::read_file(source_path("tests/compile/kernels/cccl.cu"))));
  EXPECT_FLOAT_EQ(after_launch(module, "with_cub", {3, 0, 4}, 32)[0], 7);
  EXPECT_FLOAT_EQ(after_launch(module, "with_thrust", {3, 0, 4})[0], 7);
}

TEST_F(Gpu, LimitsOfHalfTypesAndMixedPowersAreRight) {
  const Runtime jit = runtime();
  const Module module = jit.load(Spec().source(R"(
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    #include <cmath>
    #include <limits>
    template <class T> void write(float* x) {
      using Limits = std::numeric_limits<T>;
      for (T value : {Limits::infinity(), Limits::max(), Limits::lowest(), Limits::min(), Limits::epsilon()})
        *x++ = value;
    }
    extern "C" __global__ void k(float* x) {
      x[10] = std::pow(x[0], 2) - 16785408;  // 4097 squared is no float
      write<__half>(x);
      write<__nv_bfloat16>(x + 5);
    })"));
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  EXPECT_THAT(after_launch(module, "k", std::vector<float>(11, 4097)),
              testing::ElementsAre(kInfinity, 65504, -65504, 0x1p-14F, 0x1p-10F, kInfinity,
                                   0x1.fep127F, -0x1.fep127F, 0x1p-126F, 0x1p-7F, 1));
}

TEST_F(Gpu, AKernelLaunchesAnother) {
  const Runtime jit = runtime();
  const Module module = jit.load(
      Spec().source("__global__ void child(float* x) { x[threadIdx.x] += 1; }"
                    "extern \"C\" __global__ void parent(float* x) { child<<<1, 2>>>(x); }"));
  EXPECT_THAT(after_launch(module, "parent", {1, 2, 3}), testing::ElementsAre(2, 3, 3));
}

TEST_F(Gpu, ACallOfLibdeviceRuns) {
  const Runtime jit = runtime();
  const Module module = jit.load(Spec().ptx(base::read_file(case_path("libdevice_call.ptx"))));
  EXPECT_FLOAT_EQ(after_launch(module, "arc", {0.5F})[0], std::asin(0.5F));
}

TEST_F(Gpu, KernelsShareAVariableThatFollowsAPrototype) {
  const Runtime jit = runtime();
  const Module module = jit.load(Spec().ptx(
      ".version 7.0\n.target sm_50\n.address_size 64\n.func nothing()\n.global .f32 kept;\n"
      ".func nothing() { ret; }\n"
      ".visible .entry put(.param .u64 p) { .reg .b64 a; .reg .f32 v; call nothing;"
      " ld.param.u64 a, [p]; ld.f32 v, [a]; st.global.f32 [kept], v; }\n"
      ".visible .entry get(.param .u64 p) { .reg .b64 a; .reg .f32 v; call nothing;"
      " ld.param.u64 a, [p]; ld.global.f32 v, [kept]; st.f32 [a], v; }\n"));
  after_launch(module, "put", {5});
  EXPECT_EQ(after_launch(module, "get", {0})[0], 5);
}

}  // namespace
}  // namespace anysm::test
