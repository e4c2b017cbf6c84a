// Source that nvcc compiles and NVRTC alone does not, and what is said about the rest.
#include "base/strings.hpp"
#include "compile/fixture.hpp"
#include "cuda/binary/cubin.hpp"
#include "spec/headers/standard.hpp"

namespace anysm::compile {
namespace {

using testing::HasSubstr;

std::string with_kernel(const std::string& before, const std::string& body = "") {
  return base::format("{}\nextern \"C\" __global__ void k(float* x, int* n) {{ {} }}\n", before,
                      body);
}

TEST_F(Builder, FunctionsNeedNoMarkAndMayBeMarkedForTheHost) {
  EXPECT_TRUE(
      builds(source(with_kernel("#include <cuda.h>\n#include <cuda_runtime.h>\n"
                                "inline float twice(float x) { return 2 * x; }",
                                "*x = twice(*x);"))));
  EXPECT_TRUE(
      builds(source(with_kernel("struct Ray { float t; __host__ void reset() { t = 0; } };"))));
  EXPECT_TRUE(builds(source(with_kernel(
      "__device__ int calls;",
      "auto f = [] __host__ __device__ (float y) { return y + calls; }; *x = f(*x);"))));
}

TEST_F(Builder, NamesThatNvccGivesUnaskedAreThere) {
  EXPECT_TRUE(builds(source(with_kernel(
      "struct S { int a, b; }; static_assert(sizeof(uint) == 4 && sizeof(ushort) == 2, \"\");"
      "static_assert(INT_MAX == 0x7fffffff && offsetof(S, b) == 4 && M_PI > 3.14159, \"\");",
      "int32_t i = *n; *x = i ? INFINITY : std::sqrt(*x); x[1] = NAN;"))));
}

TEST_F(Builder, ASourceKeepsItsOwnVersionsOfThoseNames) {
  EXPECT_TRUE(builds(source(with_kernel(
      "typedef unsigned char ulong; constexpr float M_E = 2; struct ushort {};\n"
      "#ifndef M_PI\n#define M_PI 3\n#endif\n"
      "static_assert(sizeof(ulong) == 1 && M_E == 2 && M_PI == 3 && M_SQRT2 > 1.41, \"\");",
      "uint i = *n; *x = i;"))));
}

TEST_F(Builder, OptionsOfNvccAreMappedOrHaveNoEffect) {
  const std::vector<std::string> options = base::split(
      "-O3 --expt-relaxed-constexpr --extended-lambda -gencode arch=compute_70,code=sm_70 "
      "-gencode=arch=compute_75,code=sm_75 -Xcompiler -fPIC,-DFROM_HOST=2 -std c++20 -g --threads "
      "4 "
      "-diag-suppress 177 -use_fast_math",
      " ");
  EXPECT_TRUE(builds(source(
      with_kernel("static_assert(__CUDA_ARCH__ == 860 && FROM_HOST == 2 && __cplusplus > 201703);"),
      options)));
  EXPECT_TRUE(test::fails_with(building(source(with_kernel(""), {"--keep-dir=x"}), {{86}}),
                               ANYSM_ERROR_INVALID_ARGUMENT, {"keep-dir", "leave it out"}));
}

TEST_F(Builder, EveryStandardHeaderCanBeIncluded) {
  std::string includes;
  for (const std::string& name : spec::stand_in_names()) includes += "#include <" + name + ">\n";
  for (const int major : {11, 12, 13}) {
    tools_ = test::toolchains_of({major}).tools;
    EXPECT_TRUE(builds(
        source(with_kernel(includes + "#include <cuda/std/atomic>\n"
                                      "void print(std::ostream&, const std::vector<int>&);"))))
        << major;
  }
}

TEST_F(Builder, HasIncludeFindsNoHeaderThatOnlyStandsIn) {
  EXPECT_TRUE(builds(source(
      with_kernel("#if __has_include(<vector>) || !__has_include(<array>)\n#error\n#endif"))));
}

TEST_F(Builder, WhatTheStandardHeadersLackComesFromLibcudacxx) {
  const spec::Spec spec = source(with_kernel(
      "#include <algorithm>\n#include <atomic>\n#include <numeric>\n#include <ratio>\n"
      "#include <type_traits>\n"
      "static_assert(std::gcd(12, 18) == 6 && std::ratio<2, 4>::den == 2 && "
      "std::is_member_object_pointer<int dim3::*>::value);",
      "std::rotate(x, x + 1, x + 4); reinterpret_cast<std::atomic<int>*>(n)->fetch_add(1);"));
  for (const int major : {12, 13}) {
    tools_ = test::toolchains_of({major}).tools;
    EXPECT_TRUE(builds(spec)) << major;
  }
}

TEST_F(Builder, UsingWhatOnlyAHostHasIsSaidToBeThat) {
  tools_ = test::toolchains_of({13}).tools;
  const auto is_refused = [&](const char* before, const char* body, anysm_status code,
                              const char* what) {
    return test::fails_with(building(source(with_kernel(before, body)), {{120}}), code,
                            {what, "anysm::hooks", "nvcc -ptx"});
  };
  EXPECT_TRUE(is_refused("#include <vector>", "std::vector<int> v;", ANYSM_ERROR_COMPILE,
                         "std::vector is for the host"));
  EXPECT_TRUE(is_refused("#include <string>", "*n = std::string(\"a\").size();", ANYSM_ERROR_LINK,
                         "std::basic_string"));
  EXPECT_TRUE(is_refused("#include <iostream>", "std::cout << 1;", ANYSM_ERROR_COMPILE,
                         "a GPU has no std::cout"));
  EXPECT_TRUE(is_refused("void up(void** p) { cudaMalloc(p, 4); }", "", ANYSM_ERROR_COMPILE,
                         "a GPU has no cudaMalloc"));
  EXPECT_TRUE(
      is_refused("#include <torch/extension.h>", "", ANYSM_ERROR_COMPILE, "is for the host"));
  EXPECT_TRUE(
      is_refused("#include <cuda_runtime.h>\n__global__ void twice(float* x) { *x *= 2; }\n"
                 "void run(float* x, cudaStream_t s) { twice<<<1, 32, 0, s>>>(x); }",
                 "", ANYSM_ERROR_COMPILE, "has host code"));
}

TEST_F(Builder, HostVariablesWithConstructorsAreErrorsOnlyForAKernelThatUsesThem) {
  const char* const host =
      "struct Timer { Timer() : start(clock()) {} int start; };\n"
      "static const Timer global_timer;\n"
      "inline int first_call() {\n  static Timer timer;\n  return timer.start;\n}";
  EXPECT_TRUE(builds(source(with_kernel(host))));
  EXPECT_TRUE(test::fails_with(building(source(with_kernel(host, "*n = first_call();")), {{120}}),
                               ANYSM_ERROR_LINK, {"static_variable_with_constructor", "host"}));
  EXPECT_TRUE(
      test::fails_with(building(source(with_kernel(host, "*n = global_timer.start;")), {{120}}),
                       ANYSM_ERROR_COMPILE, {"global_timer"}));
}

TEST_F(Builder, AProjectWithItsOwnStdIsToldHowToTurnOursOff) {
  const std::string text = with_kernel(
      "namespace std { template <bool, class T = void> struct enable_if {}; }\n#include "
      "<type_traits>");
  EXPECT_TRUE(test::fails_with(building(source(text), {{120}}), ANYSM_ERROR_COMPILE,
                               {"--option=--no-standard-headers"}));
  EXPECT_TRUE(builds(source(text, {"--no-standard-headers"})));
}

TEST_F(Builder, ALongLogIsCutAndStillLogged) {
  std::string body;
  for (int i = 0; i < 50; ++i) body += base::format("\n*x = missing_{};", i);
  try {
    build(source(with_kernel("", body)), {{120}});
    FAIL();
  } catch (const base::Error& error) {
    EXPECT_THAT(error.what(), testing::AllOf(HasSubstr("missing_2"), HasSubstr("47 more errors"),
                                             testing::Not(HasSubstr("missing_3"))));
  }
  EXPECT_THAT(notes_, HasSubstr("missing_49"));
}

TEST_F(Builder, WarpCallsOfBeforeVoltaBuildByWayOfPascal) {
  for (const char* body : {"*x = __shfl_down(*x, 1);", "*n = __ballot(*n);"}) {
    warnings_.clear();
    const spec::Spec spec{"", {text_input(base::format("{}.cu", body[1]), with_kernel("", body))}};
    const BuiltModule built = build(spec, {{90}});
    EXPECT_EQ(built.cuda_arch, 610);
    EXPECT_EQ(cuda::cubin_sm(built.binaries.at(0).code, "").number, 90);
    EXPECT_THAT(warnings_, HasSubstr("without _sync"));
  }
  const spec::Spec unused =
      source(with_kernel("__device__ int old(int x) { return __ballot(x); }"));
  EXPECT_EQ(build(unused, {{90}}).cuda_arch, 900);
  tools_ = test::toolchains_of({13}).tools;
  EXPECT_TRUE(
      test::fails_with(building(source(with_kernel("", "*x = __shfl_down(*x, 1);")), {{120}}),
                       ANYSM_ERROR_COMPILE, {"nvidia-cuda-nvrtc-cu12"}));
}

}  // namespace
}  // namespace anysm::compile
