#include "compile/result/warnings.hpp"

#include <gmock/gmock.h>

#include "compile/fixture.hpp"
#include "compile/result/look_up.hpp"

namespace anysm::compile {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

// nanosleep needs sm_70, so with it this is code for that SM.
constexpr const char* kLocks = R"(
template <int N> __device__ void lock(int* word) {
  while (atomicCAS(word, 0, 1) != 0) PAUSE;
  word[N] += 1;
  atomicExch(word, 0);
}
namespace mine { __global__ void first(int* word) { lock<1>(word); } }
extern "C" __global__ void second(int* word) { lock<2>(word); }
)";

spec::Spec locks(std::vector<std::string> options) {
  spec::Spec spec{"", {text_input("locks.cu", kLocks)}};
  spec.options = std::move(options);
  return spec;
}

TEST_F(Builder, SourceForAnOldGpuIsAnalysedAndStillBuilds) {
  const BuiltModule built = build(locks({"-DPAUSE="}), {{61}});
  EXPECT_EQ(built.verdict, Verdict::native);
  EXPECT_EQ(built.first_refused(), nullptr);
  ASSERT_EQ(built.warnings.size(), 2U);
  EXPECT_THAT(built.warnings[1].text, AllOf(HasSubstr("sm_61"), HasSubstr("waits on memory")));
  EXPECT_EQ(built.warnings[0].cause, built.warnings[1].cause);
  EXPECT_THAT(build(locks({"-DPAUSE="}), {{70}}).warnings, IsEmpty());
  EXPECT_THAT(build(locks({"-DPAUSE=", "--safe-kernel=first"}), {{61}}).warnings,
              ElementsAre(Field(&Warning::text, HasSubstr("'second'"))));
}

TEST_F(Builder, OneKernelCanBeDeclaredSafe) {
  const BuiltModule built =
      build(locks({"-DPAUSE=__nanosleep(9)", "--safe-kernel", "mine::first"}), {{61}});
  EXPECT_FALSE(built.find_kernel("mine::first")->refusal);
  EXPECT_EQ(built.find_kernel("second")->refusal.value().code(), ANYSM_ERROR_UNSAFE_LOWERING);
}

TEST(SafeKernels, AreNamedAsUsersWriteThem) {
  const std::string symbol = "_ZN4mine4sortILi3EEEvPi";
  for (const char* name :
       {"sort", "mine::sort", "mine::sort<3>", "mine::*", "*ort<*>", "_ZN4mine4*"})
    EXPECT_TRUE(kernels_named({name}, {})(symbol)) << name;
  for (const char* name : {"ort", "mine", "mine::sort<4>", "s*s*t", "sort*t"})
    EXPECT_FALSE(kernels_named({}, {name})(symbol)) << name;
}

TEST_F(Builder, QuotesTheGuardsThatItPasses) {
  const BuiltModule built = build(text_input("guarded.cu", R"(
#if __CUDA_ARCH__ < 700
#error needs Volta
#endif
static_assert(__CUDA_ARCH__ >= 750, "the layout is Turing's");
__global__ void k() {})"),
                                  61);
  EXPECT_EQ(built.verdict, Verdict::lowered);
  EXPECT_THAT(built.reason, AllOf(HasSubstr("guarded.cu(3): #error directive: needs Volta"),
                                  HasSubstr("the layout is Turing's")));
  EXPECT_THAT(built.warnings,
              ElementsAre(Field(&Warning::text, HasSubstr("needs Volta")),
                          Field(&Warning::text, HasSubstr("the layout is Turing's"))));
}

TEST_F(Builder, WmmaIsCompiledForTuringWhereThereAreNoTensorCores) {
  EXPECT_EQ(build(case_input("tensor_tile.cu"), 61).cuda_arch, 750);
  EXPECT_EQ(build(case_input("tensor_tile.cu"), 70).verdict, Verdict::native);
}

}  // namespace
}  // namespace anysm::compile
