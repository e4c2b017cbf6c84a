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

TEST_F(Builder, SourceThatMayHangOnAnOldGpuIsRefusedThere) {
  EXPECT_THAT(
      [&] { build(locks({"-DPAUSE="}), {{61}}); },
      testing::ThrowsMessage<base::Error>(AllOf(HasSubstr("sm_61"), HasSubstr("waits on memory"))));
  EXPECT_EQ(build(locks({"-DPAUSE="}), {{70}}).first_refused(), nullptr);
  EXPECT_EQ(build(locks({"-DPAUSE=", "--safe-kernel=first"}), {{61}}).first_refused()->symbol,
            "second");
  EXPECT_EQ(build(locks({"-DPAUSE=", "--safe-kernel=*"}), {{61}}).verdict, Verdict::native);

  spec::Spec linked = locks({"-DPAUSE="});
  linked.inputs.push_back(text_input("other.cu", "__device__ int other() { return 1; }"));
  linked.flags.lto = true;
  EXPECT_THAT([&] { build(linked, {{61}}); },
              testing::ThrowsMessage<base::Error>(HasSubstr("waits on memory")));
}

TEST_F(Builder, ALoweredKernelTakesTheBlocksThatItTookAsWritten) {
  const auto registers_with = [&](int tiles, bool is_linked) {
    spec::Spec spec{"", {text_input("tiles.cu", R"(
#if __CUDA_ARCH__ < 800
#error
#endif
__global__ void k(const unsigned* in, float* out, int steps) {
  float c[TILES][4] = {};
  _Pragma("unroll 1") for (const unsigned* at = in + threadIdx.x; steps-- > 0; at += 4096) {
    const unsigned a0 = at[0], a1 = at[32], a2 = at[64], a3 = at[96];
    _Pragma("unroll") for (int t = 0; t < TILES; ++t)
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(c[t][0]), "+f"(c[t][1]), "+f"(c[t][2]), "+f"(c[t][3])
          : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(at[128 + 64 * t]), "r"(at[160 + 64 * t]));
  }
  _Pragma("unroll") for (int i = 0; i < 4 * TILES; ++i) out[i * 1024 + threadIdx.x] = c[i / 4][i % 4];
})")}};
    spec.options = {"-DTILES=" + std::to_string(tiles)};
    if (is_linked) spec.inputs.push_back(text_input("other.cu", "__device__ int other;"));
    return cuda::read_cubin(build(spec, {{61}}).binaries.at(0).code, "k").kernels.at(0).registers;
  };
  for (const bool is_linked : {false, true}) {
    EXPECT_LE(registers_with(8, is_linked), 64U);
    EXPECT_THAT(registers_with(20, is_linked), AllOf(testing::Gt(80U), testing::Le(128U)));
  }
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
