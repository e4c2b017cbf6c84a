#include <cmath>
#include <limits>

#include "gpu/device.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The GPU as it is, and as if it were older.
constexpr std::array<const char*, 4> kCeilings{"", "sm_75", "sm_61", "sm_50"};

float sum_of_squares(const Module& module) {
  const Buffer<float> x({1, 2, 3});
  const Buffer<float> total({0});
  module.kernel<float*, float*, uint32_t>("sum_squares")
      .launch(cover(3), x.data(), total.data(), 3);
  return total.read()[0];
}

TEST_F(Gpu, PlainPtxRunsWithAnyToolsAndAsAnyOlderGpu) {
  for (const char* file :
       {"sum_squares_sm61.ptx", "sum_squares_isa90.ptx", "sum_squares_windows.ptx"}) {
    for (const std::string& toolkits : {std::string("none"), toolkit_root(13), toolkit_root(12)}) {
      for (const char* ceiling : kCeilings) {
        const Runtime jit = runtime({{"ANYSM_TOOLKITS", toolkits},
                                     {"ANYSM_MAX_ARCH", ceiling},
                                     {"ANYSM_CACHE_DIR", "none"}});
        EXPECT_EQ(sum_of_squares(jit.load_file(case_path(file))), 14)
            << file << toolkits << ceiling;
      }
    }
  }
  EXPECT_THAT(warnings(), ElementsAre());
}

TEST_F(Gpu, SecondRuntimeCompilesNothing) {
  for (const std::string& toolkits : {std::string("none"), toolkit_root(13)}) {
    for (const unsigned compiles : {1, 0}) {
      const Runtime jit = runtime(
          {{"ANYSM_TOOLKITS", toolkits}, {"ANYSM_CACHE_DIR", path(base::file_name(toolkits))}});
      EXPECT_EQ(sum_of_squares(jit.load_file(case_path("sum_squares_sm61.ptx"))), 14);
      EXPECT_EQ(jit.counters().compiles, compiles) << toolkits;
    }
  }
}

TEST_F(Gpu, StandardHeadersWork) {
  const Buffer<float> x({1.5F, NAN, std::numeric_limits<float>::infinity(), -2});
  const Module module = runtime().load_file(case_path("std_headers.cu"));
  module.kernel<float*, uint32_t>("clamp_finite<float>").launch(cover(4), x.data(), 4);
  EXPECT_THAT(x.read(), ElementsAre(1.5F, 0, 0, -2));
}

TEST_F(Gpu, LabeledPartitionSumsByLabel) {
  constexpr int kCount = 1000;  // the last warp is partial
  std::vector<int> labels(kCount);
  std::vector<float> values(kCount);
  std::vector<float> expected(13);
  for (int i = 0; i < kCount; ++i) {
    labels[i] = i * i % 13;
    values[i] = static_cast<float>(i % 17);
    expected[labels[i]] += values[i];
  }
  for (const char* ceiling : kCeilings) {
    const size_t warned = warnings().size();
    const Buffer<int> ids(labels);
    const Buffer<float> in(values);
    const Buffer<float> out(std::vector<float>(13));
    const auto scatter = runtime({{"ANYSM_MAX_ARCH", ceiling}})
                             .load_file(case_path("labeled_partition.cu"))
                             .kernel<int*, float*, float*, int>("scatter");
    scatter.launch(cover(kCount), ids.data(), in.data(), out.data(), kCount);
    EXPECT_EQ(out.read(), expected) << ceiling;
    const bool lowered = ceiling == kCeilings[2] || ceiling == kCeilings[3];
    EXPECT_STREQ(scatter.report().verdict, lowered ? "lowered" : "native");
    EXPECT_EQ(warnings().size() - warned, lowered ? 1 : 0);
    if (lowered) {
      EXPECT_THAT(scatter.report().rules, HasSubstr("match.any"));
    }
  }
}

TEST_F(Gpu, SpinLockRunsFromVoltaOnAndIsRefusedBelow) {
  const Buffer<int> state({0, 0});
  const auto load = [&](const char* ceiling) {
    return runtime({{"ANYSM_MAX_ARCH", ceiling}})
        .load_file(case_path("spin_lock.cu"))
        .kernel<int*, int*>("locked_add");
  };
  load("").launch(grid(2, 64), state.data(), state.data() + 1);
  EXPECT_THAT(state.read(), ElementsAre(0, 128));
  EXPECT_TRUE(
      throws([&] { load("sm_61"); }, ANYSM_ERROR_UNSAFE_LOWERING, {"loop", "sm_70", "sm_61"}));
}

TEST_F(Gpu, TensorTileFallsBackToThePortableVariant) {
  constexpr uint16_t kOne = 0x3c00;
  constexpr uint16_t kTwo = 0x4000;
  std::vector<uint16_t> a(256, kOne);
  a[17] = kTwo;
  std::vector<float> expected(256, 32);
  std::fill_n(expected.begin() + 16, 16, 34);
  const Buffer<uint16_t> left(a);
  const Buffer<uint16_t> right(std::vector<uint16_t>(256, kTwo));
  Spec spec("tile");
  spec.variant("tensor")
      .file(case_path("tensor_tile.cu"))
      .variant("portable")
      .file(case_path("portable_tile.cu"));
  for (const auto& [ceiling, variant] : {std::pair("", "tensor"), std::pair("sm_61", "portable")}) {
    const Buffer<float> product(std::vector<float>(256));
    const auto tile = runtime({{"ANYSM_MAX_ARCH", ceiling}})
                          .load(spec)
                          .kernel<uint16_t*, uint16_t*, float*>("tile");
    tile.launch(grid(1, 32), left.data(), right.data(), product.data());
    EXPECT_EQ(product.read(), expected);
    EXPECT_STREQ(tile.report().variant, variant);
  }
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("'tensor' was passed over")));
  for (const char* ceiling : kCeilings) {
    const Buffer<float> product(std::vector<float>(256));
    runtime({{"ANYSM_MAX_ARCH", ceiling}})
        .load_file(case_path("tensor_tile.cu"))
        .kernel<uint16_t*, uint16_t*, float*>("tile")
        .launch(grid(1, 32), left.data(), right.data(), product.data());
    EXPECT_EQ(product.read(), expected) << ceiling;
  }
  EXPECT_TRUE(throws(
      [&] {
        runtime({{"ANYSM_MAX_ARCH", "sm_61"}})
            .load_file(case_path("four_bit_tile.cu"))
            .untyped_kernel("tile");
      },
      ANYSM_ERROR_UNSUPPORTED, {"wmma", "sm_75", "sm_61"}));
}

TEST_F(Gpu, KernelReportsTheArchItWasBuiltWith) {
  for (const char* ceiling : kCeilings) {
    const auto kernel = runtime({{"ANYSM_MAX_ARCH", ceiling}})
                            .load_source(answer_source("__CUDA_ARCH__"))
                            .kernel<int*>("answer");
    EXPECT_EQ(answer_of(kernel), kernel.report().cuda_arch) << ceiling;
  }
}

}  // namespace
}  // namespace anysm::test
