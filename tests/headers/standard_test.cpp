#include "spec/headers/standard.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/strings.hpp"
#include "project.hpp"
#include "support/newest.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

constexpr const char* kBasicHeaders =
    "algorithm array assert.h cassert cfloat cinttypes climits cmath cstddef cstdint cstdio "
    "cstdlib cstring float.h functional initializer_list inttypes.h iterator limits limits.h "
    "math.h new numeric stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h type_traits utility";

std::string including(const std::string& names) {
  std::string text;
  for (const std::string& name : base::split(names, " "))
    text += base::format("#include <{}>\n", name);
  return text;
}

std::string kernel_text(const std::string& name) {
  return base::read_file(source_path("tests/headers/kernels/" + name));
}

void expect_clean(const std::string& source, int major, const std::string& language,
                  ToolkitHeaders toolkit) {
  const auto result =
      compile_snapshot(Project().snapshot(source).snapshot, major, {language}, toolkit);
  EXPECT_TRUE(result.built()) << language;
  EXPECT_EQ(result.log, "") << language;
}

class StandardHeaders : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (GetParam() == kNewestCuda && newest_tools().empty())
      GTEST_SKIP() << "there is no CUDA 13.5";
  }
  static std::string ours() {
    return including(kBasicHeaders) + including("complex tuple") +
           including(GetParam() >= 12 ? "bit optional span variant" : "");
  }
  static std::string toolkits() {
    return including(
               "cuda_fp16.h cuda_bf16.h cuda/std/limits cuda/std/cmath cuda/std/cstddef "
               "cuda/std/cfloat cuda/std/cassert cuda/std/tuple cuda/std/array cuda/atomic "
               "cooperative_groups.h cuda_pipeline.h mma.h") +
           including(GetParam() >= 12 ? "cub/block/block_reduce.cuh" : "") +
           including(GetParam() == 13 ? "curand_kernel.h" : "");
  }
  static void expect_works_after(const std::string& includes) {
    expect_clean(includes + kernel_text("basic.cu") + kernel_text("borrowed.cu"), GetParam(),
                 "-std=c++17", ToolkitHeaders::used);
  }
};

TEST_P(StandardHeaders, WorkWithNothingButNvrtc) {
  for (const char* language : {"-std=c++14", "-std=c++17", "-std=c++20"}) {
    if (GetParam() == 11 && language == std::string("-std=c++20")) continue;
    expect_clean(including(kBasicHeaders) + kernel_text("basic.cu"), GetParam(), language,
                 ToolkitHeaders::absent);
  }
}

TEST_P(StandardHeaders, WorkBeforeTheToolkits) { expect_works_after(ours() + toolkits()); }

TEST_P(StandardHeaders, WorkAfterTheToolkits) { expect_works_after(toolkits() + ours()); }

TEST_P(StandardHeaders, CompileTheSample) {
  expect_clean(base::read_file(case_path("std_headers.cu")) +
                   "template __global__ void clamp_finite(float*, uint32_t);",
               GetParam(), "-std=c++17", ToolkitHeaders::used);
}

INSTANTIATE_TEST_SUITE_P(Cuda, StandardHeaders, testing::Values(11, 12, 13, kNewestCuda));

TEST(StandardHeader, EachBasicOneStandsAlone) {
  for (const std::string& name : base::split(kBasicHeaders, " ")) {
    SCOPED_TRACE(name);
    expect_clean(including(name), 13, "-std=c++17", ToolkitHeaders::absent);
  }
}

TEST(StandardHeader, AreGivenToACubThatForgetsToIncludeThem) {
  const auto source = Project().snapshot(
      "#include <cub/thread/thread_store.cuh>\n"
      "__global__ void k(int* x) { cub::ThreadStore<cub::STORE_CG>(x, 1); }");
  const auto result = compile_snapshot(source.snapshot, 12, {"-std=c++17"});
  EXPECT_TRUE(result.built()) << result.log;
}

TEST(StandardHeader, SaysWhenItNeedsLibcudacxx) {
  const auto snapshot = Project().snapshot("#include <tuple>\n").snapshot;
  EXPECT_THAT(compile_snapshot(snapshot, 13, {}, ToolkitHeaders::absent).log,
              testing::HasSubstr("needs libcu++"));
}

TEST(StandardHeader, IsItsFile) {
  ASSERT_NE(spec::find_standard_header("cmath"), nullptr);
  for (const spec::StandardHeader& header : spec::standard_headers()) {
    EXPECT_EQ(header.text,
              base::read_file(source_path(base::format("ptx/include/{}", header.name))));
    EXPECT_EQ(header.text.data()[header.text.size()], '\0');
  }
}

}  // namespace
}  // namespace anysm::test
