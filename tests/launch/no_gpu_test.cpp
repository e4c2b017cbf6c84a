#include "cuda/binary/cubin.hpp"
#include "launch/fixture.hpp"

// Building for a GPU that is only named.
namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class NoGpu : public testing::Test, public Host {
 protected:
  ~NoGpu() override { EXPECT_EQ(fake::calls(), calls_); }

 private:
  int calls_ = fake::calls();
};

constexpr const char* kReduction =
    "extern \"C\" __global__ void k(unsigned* x) { *x = __reduce_add_sync(~0u, *x); }";

TEST_F(NoGpu, CompileGivesTheCubinAndWhatIsInIt) {
  const Spec spec =
      Spec()
          .source(
              "namespace ns { __device__ double table[5]; template <class, int> struct Pair {};\n"
              "template <class T> __global__ void f(const T*, Pair<T, 2>, void (*)(int, int)) { "
              "int idle; table[1] = 1; } }\n"
              "extern \"C\" __global__ void plain(float a, double b, int* c) {}")
          .instantiate("ns::f<float>");
  for (const bool cached : {false, true}) {
    const BuildResult result = runtime().compile(spec, {"sm_86", "535.183"});
    EXPECT_EQ(result.cached, cached);
    EXPECT_EQ(result.verdict, "native");
    EXPECT_EQ(result.compiler, "NVRTC 12.9");
    EXPECT_EQ(result.cuda_arch, 860);
    EXPECT_THAT(result.log, HasSubstr("\"idle\""));
    EXPECT_EQ(cuda::read_cubin(result.code, "").sm.number, 86);
    EXPECT_THAT(result.variables, ElementsAre(FieldsAre("ns::table", "_ZN2ns5tableE", 40)));
    EXPECT_THAT(result.kernels,
                testing::UnorderedElementsAre(
                    FieldsAre("ns::f<float>", testing::StartsWith("_ZN2ns1f"), "",
                              ElementsAre(FieldsAre("", "float const*", 8),
                                          FieldsAre("", "ns::Pair<float, 2>", 1),
                                          FieldsAre("", "void (*)(int, int)", 8))),
                    FieldsAre("plain", "plain", "",
                              ElementsAre(FieldsAre("", "float", 4), FieldsAre("", "double", 8),
                                          FieldsAre("", "int*", 8)))));
  }
}

TEST_F(NoGpu, CompileLinksIndependentInputsAndFindsWhatWarmMadeOfDependentOnes) {
  const Spec independent = Spec().source(kEmptyKernel).source("__global__ void other() {}", "b.cu");
  EXPECT_EQ(cuda::read_cubin(runtime().compile(independent, {"86"}).code, "").kernels.size(), 2);
  EXPECT_TRUE(runtime().compile(independent, {"86"}).cached);

  const Spec dependent = Spec()
                             .source("__device__ void f(); __global__ void k() { f(); }")
                             .source("__device__ void f() {}", "f.cu");
  runtime().warm(dependent, {"86"});
  EXPECT_TRUE(runtime({{"ANYSM_CACHE_ONLY", "1"}}).compile(dependent, {"86"}).cached);
}

TEST_F(NoGpu, LowerGivesPtxThatTheGpuAndDriverTake) {
  const BuildResult result = runtime().lower(Spec().source(kReduction), {"61", "418"});
  EXPECT_EQ(result.verdict, "lowered");
  EXPECT_THAT(result.reason, HasSubstr("redux"));
  EXPECT_THAT(result.code, testing::AllOf(HasSubstr(".version 6.4"), HasSubstr(".target sm_61")));
  EXPECT_EQ(runtime().compile(Spec().ptx(result.code), {"61"}).verdict, "native");

  const Spec variants = Spec().variant("new").source(kReduction).variant("old").ptx(kEmptyPtx);
  EXPECT_EQ(runtime().lower(variants, {"80"}).variant, "new");
  EXPECT_EQ(runtime().lower(variants, {"75"}).verdict, "fallback");
  const std::string for_ampere = runtime().lower(Spec().source(kReduction), {"80"}).code;
  EXPECT_TRUE(
      throws([&] { runtime().lower(Spec().ptx(for_ampere).flags(ANYSM_NO_LOWERING), {"61"}); },
             ANYSM_ERROR_UNSUPPORTED, {"redux"}));
}

TEST_F(NoGpu, LowerCheckAndCompileChooseOneVariant) {
  const Spec spec =
      Spec().variant("fused").file(case_path("tensor_tile.cu")).variant("plain").source(kReduction);
  EXPECT_EQ(runtime().lower(spec, {"61"}).variant, "plain");
  EXPECT_EQ(runtime().check(spec, {"61"}).variant, "plain");
  EXPECT_EQ(runtime().compile(spec, {"61"}).variant, "plain");
}

TEST_F(NoGpu, CheckGivesAVerdictForEachKernelAndWritesNothing) {
  const Spec spec = Spec().source(base::read_file(case_path("spin_lock.cu")) + kEmptyKernel);
  const BuildResult result = runtime().check(spec, {"61"});
  EXPECT_EQ(result.verdict, "unsupported");
  EXPECT_EQ(result.status, ANYSM_ERROR_UNSAFE_LOWERING);
  EXPECT_THAT(result.fix, HasSubstr("variant"));
  ASSERT_EQ(result.kernels.size(), 2);
  EXPECT_THAT(result.kernels[0].refusal, HasSubstr("sm_70"));
  EXPECT_EQ(result.kernels[1].refusal, "");
  EXPECT_EQ(runtime().check(spec, {"70"}).status, ANYSM_OK);
  EXPECT_FALSE(base::file_info(path("cache")));
}

TEST_F(NoGpu, WarmServesANodeWithNoCompilerOrSaysWhyNot) {
  const Spec spec = Spec().file(case_path("counters.ptx"));
  const SettingMap node{{"ANYSM_TOOLKITS", "none"}};
  EXPECT_TRUE(runtime(node).check(spec, {"75", "535"}).needs_driver_jit);
  runtime().warm(spec, {"75"});
  const BuildResult result = runtime(node).check(spec, {"75", "535"});
  EXPECT_TRUE(result.cached);
  EXPECT_FALSE(result.needs_driver_jit);
  EXPECT_TRUE(throws([&] { runtime(node).warm(spec, {"86"}); }, ANYSM_ERROR_NO_COMPILER,
                     {"PTX is stored"}));
  EXPECT_TRUE(throws(
      [&] {
        runtime({{"ANYSM_CACHE_DIR", "none"}}).warm(spec, {"86"});
      },
      ANYSM_ERROR_IO));
}

TEST_F(NoGpu, ErrorHasItsCauseAndFixApart) {
  try {
    runtime().compile(Spec().source("oops"), {"86"});
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_THAT(error.cause(), HasSubstr("source.cu(1): error"));
    EXPECT_EQ(error.fix(), "correct the source");
    EXPECT_EQ(error.cause(), anysm_last_error_cause());
    EXPECT_EQ(error.fix(), anysm_last_error_fix());
  }
  EXPECT_THAT(Error(ANYSM_ERROR_IO, "only\na cause").fix(), IsEmpty());
}

TEST_F(NoGpu, WrongArgumentsAreNamed) {
  const Spec spec = Spec().ptx(kEmptyPtx);
  EXPECT_TRUE(throws([&] { runtime().compile(spec, {"ampere"}); }, ANYSM_ERROR_INVALID_ARGUMENT,
                     {"ampere"}));
  EXPECT_TRUE(throws(
      [&] {
        runtime().check(spec, {"86", "new"});
      },
      ANYSM_ERROR_INVALID_ARGUMENT, {"new"}));
  EXPECT_TRUE(
      throws([&] { runtime().check(Spec().file(path("gone.cu")), {"86"}); }, ANYSM_ERROR_IO));

  anysm_runtime* jit = nullptr;
  const anysm_setting no_cache{"ANYSM_CACHE_DIR", "none"};
  const anysm_runtime_options options{sizeof options, &no_cache, 1};
  ASSERT_EQ(anysm_runtime_create(&options, &jit), ANYSM_OK);
  anysm_result* result = nullptr;
  anysm_target target{sizeof target};
  EXPECT_EQ(anysm_lower(jit, spec.handle(), &target, &result), ANYSM_ERROR_INVALID_ARGUMENT);
  target.sm = "75";
  ASSERT_EQ(anysm_lower(jit, spec.handle(), &target, &result), ANYSM_OK);
  anysm_runtime_destroy(jit);
  anysm_parameter_info parameter{sizeof parameter};
  EXPECT_EQ(anysm_result_parameter(result, 0, 0, &parameter), ANYSM_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(anysm_last_error_cause(), HasSubstr("`parameter`"));
  anysm_result_destroy(result);
}

}  // namespace
}  // namespace anysm::test
