// What a program on a GPU below sm_70 is told.
#include "launch/fixture.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string traced_ptx(int number, const std::string& body) {
  return base::format(
      ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry trace{}() {{\n"
      ".reg .b32 r; .reg .b64 d; .reg .pred p; mov.u32 r, %tid.x; {} }}\n",
      number, body);
}

TEST_F(FakeGpu, WarnsOnceForEachCauseOfLowering) {
  const Runtime jit = runtime({{"ANYSM_MAX_ARCH", "sm_61"}});
  const std::string match = "match.any.sync.b32 r, r, -1;";
  const std::string redux = "redux.sync.add.u32 r, r, -1;";
  int number = 0;
  for (const std::string& body : {match, match, match + redux, redux, redux + match}) {
    const std::string name = base::format("trace{}", ++number);
    jit.load(Spec(name).ptx(traced_ptx(number, body))).untyped_kernel(name);
  }
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("'trace1'"), HasSubstr("'trace3'")));
}

TEST_F(FakeGpu, SafeKernelsAreASettingAndPartOfTheKey) {
  const std::string lock =
      traced_ptx(1, "again: atom.exch.b32 r, [d], 1; setp.ne.u32 p, r, 0; @p bra again;");
  const auto look_up = [&](const char* safe) {
    runtime({{"ANYSM_MAX_ARCH", "sm_61"}, {"ANYSM_SAFE_KERNELS", safe}})
        .load(Spec().ptx(lock))
        .untyped_kernel("trace1");
  };
  look_up("other; trace*");
  EXPECT_TRUE(
      throws([&] { look_up("other"); }, ANYSM_ERROR_UNSAFE_LOWERING, {"ANYSM_SAFE_KERNELS"}));
}

TEST_F(FakeGpu, WarningAboutSourceComesFromTheCacheToo) {
  const Spec spec = Spec().source(
      "#if __CUDA_ARCH__ < 700\n#error needs Volta\n#endif\n__global__ void k(int* p) { *p = 1; }");
  for (const unsigned compiles : {1, 0}) {
    const Runtime jit = runtime({{"ANYSM_MAX_ARCH", "sm_61"}});
    jit.load(spec).untyped_kernel("k");
    EXPECT_EQ(jit.counters().compiles, compiles);
  }
  const auto refuses = HasSubstr("the source refuses sm_61");
  const auto is_lowered = HasSubstr("is lowered for");
  EXPECT_THAT(warnings(), ElementsAre(refuses, is_lowered, refuses, is_lowered));
}

TEST_F(FakeGpu, CallIntoAnotherFileIsJudgedByWhatThatFunctionDoes) {
  const auto look_up = [&](const std::string& body) {
    Spec spec;
    spec.source(
        "__device__ int step(int*); __global__ void k(int* p) { while (step(p + 1)) {} "
        "atomicExch(p + 1, 0); }",
        "k.cu");
    spec.source("__device__ int inner(int*); __device__ int step(int* p) { return inner(p); }",
                "step.cu");
    spec.source("__device__ int inner(int* p) { return " + body + "; }", "inner.cu");
    runtime({{"ANYSM_MAX_ARCH", "sm_61"}}).load(spec).untyped_kernel("k");
  };
  look_up("--p[threadIdx.x]");
  EXPECT_TRUE(throws([&] { look_up("atomicExch(p, 1)"); }, ANYSM_ERROR_UNSAFE_LOWERING,
                     {"waits on memory"}));
}

}  // namespace
}  // namespace anysm::test
