#include "arch/target.hpp"

#include "support/errors.hpp"

namespace anysm::arch {
namespace {

TEST(Sm, ParsesCommonSpellings) {
  for (const char* text : {"sm_86", "SM86", "compute_86", "86", "8.6", " 8.6 "}) {
    EXPECT_EQ(parse_sm(text), Sm{86}) << text;
  }
  EXPECT_EQ(parse_sm("9"), Sm{90});
  EXPECT_EQ(parse_sm("12"), Sm{120});
  EXPECT_EQ(parse_sm("12.1f"), (Sm{121, 'f'}));
  EXPECT_EQ(parse_sm("sm_150").name(), "sm_150");
  for (const char* text : {"", "sm_", "sm_9", "8.65", "sm_86a", "sm_90f", "1000", "ampere"}) {
    EXPECT_FALSE(try_parse_sm(text)) << text;
  }
}

TEST(Sm, PtxFollowsSuffixRules) {
  EXPECT_TRUE(ptx_runs_on({35}, {121}));
  EXPECT_FALSE(ptx_runs_on({61}, {60}));
  EXPECT_TRUE(ptx_runs_on({90, 'a'}, {90}));
  EXPECT_FALSE(ptx_runs_on({90, 'a'}, {100}));
  EXPECT_TRUE(ptx_runs_on({100, 'f'}, {103}));
  EXPECT_FALSE(ptx_runs_on({100, 'f'}, {101}));
  EXPECT_FALSE(ptx_runs_on({121, 'f'}, {120}));
  EXPECT_TRUE(ptx_runs_on({101, 'a'}, {110}));
}

TEST(Sm, CubinsStayInTheirMajor) {
  EXPECT_TRUE(cubin_runs_on({80}, {86}));
  EXPECT_FALSE(cubin_runs_on({86}, {80}));
  EXPECT_FALSE(cubin_runs_on({80}, {87}));
  EXPECT_FALSE(cubin_runs_on({89}, {90}));
  EXPECT_FALSE(cubin_runs_on({100, 'a'}, {103}));
}

TEST(SmRange, HasOpenEnds) {
  EXPECT_TRUE(SmRange{}.contains({35}));
  EXPECT_TRUE(parse_sm_range("70+").contains({120}));
  EXPECT_FALSE(parse_sm_range("sm_70-").contains({61}));
  EXPECT_EQ(parse_sm_range("-6.1").describe(), "sm_61 and older");
  EXPECT_FALSE(parse_sm_range("90a").contains({100}));
  EXPECT_TRUE(test::fails_with([] { parse_sm_range("80-70"); }, ANYSM_ERROR_INVALID_ARGUMENT));
}

TEST(Versions, MapDriversToIsas) {
  EXPECT_EQ(isa_of(parse_driver("418.67")), (Isa{6, 4}));
  EXPECT_EQ(isa_of(parse_driver("560.28.03")), (Isa{8, 5}));
  EXPECT_EQ(parse_driver("535.183.01"), parse_driver("12.2"));
  EXPECT_FALSE(try_parse_driver("latest"));
  EXPECT_EQ(parse_driver("R35.4.1"), parse_driver("11.4"));  // Jetson Linux
  EXPECT_EQ(parse_driver("36.3"), parse_driver("12.2"));
  EXPECT_EQ(parse_driver("540.4.0"), parse_driver("12.6"));
  EXPECT_FALSE(try_parse_driver("35"));
  EXPECT_TRUE(driver_loads_cubin({12, 0}, {12, 9}));
  EXPECT_FALSE(driver_loads_cubin({12, 9}, {13, 0}));
  EXPECT_FALSE(driver_loads_cubin({10, 2}, {11, 8}));
}

TEST(Versions, KnowWhichReleaseHasWhichSm) {
  EXPECT_TRUE(release_supports({12, 9}, {50}));
  EXPECT_FALSE(release_supports({13, 0}, {70}));
  EXPECT_FALSE(release_supports({12, 4}, {120}));
  EXPECT_TRUE(release_supports({12, 9}, {110}));
  EXPECT_FALSE(release_supports({13, 0}, {150}));
  EXPECT_EQ(nearest_target({150}, {9, 0}), Sm{121});
  EXPECT_EQ(nearest_target({89}, {7, 4}), Sm{87});
  EXPECT_EQ(nearest_target({110, 'a'}, {8, 8}), (Sm{101, 'a'}));
}

TEST(Target, DescribesItself) {
  Target gpu{{61}, Cuda{13, 0}, {}, "GeForce GTX 1080 Ti", "580.65"};
  gpu.limit_to({75});
  EXPECT_EQ(gpu.describe(), "GeForce GTX 1080 Ti (sm_61, driver 580.65)");
  gpu.limit_to({50});
  EXPECT_EQ(gpu.feature_sm(), Sm{50});
}

}  // namespace
}  // namespace anysm::arch
