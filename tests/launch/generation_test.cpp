// What becomes of entries when a release builds other code for the same key.
#include "cache/bundle.hpp"
#include "launch/fixture.hpp"

namespace anysm::test {
namespace {

// Release 0.2 warmed the files of tests/cases and of this folder for sm_50, sm_75 and sm_90.
class WarmedByTheSecondRelease : public FakeGpu {
 protected:
  WarmedByTheSecondRelease() {
    cache::import_bundle(base::read_file(sample("warmed.bundle")), "sample",
                         *cache::Folder::writable({.folder = path("cache")}), 0);
  }
  static std::string sample(const std::string& name) {
    return source_path("tests/formats/made_by_0.2/" + name);
  }
  bool serves(const Spec& spec, const char* sm) {
    try {
      return runtime({{"ANYSM_CACHE_ONLY", "1"}}).compile(spec, {sm}).cached;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ANYSM_ERROR_NOT_CACHED) << error.what();
      return false;
    }
  }
  bool serves(const std::string& file, const char* sm) { return serves(Spec().file(file), sm); }
};

TEST_F(WarmedByTheSecondRelease, IsBuiltAgainWhereItCanBeAndServesElsewhere) {
  const Spec spec = Spec().file(case_path("bounded_lock.cu"));
  EXPECT_TRUE(runtime({{"ANYSM_TOOLKITS", "none"}}).compile(spec, {"90"}).cached);
  EXPECT_FALSE(runtime().compile(spec, {"90"}).cached);
  EXPECT_TRUE(runtime().compile(spec, {"90"}).cached);
}

TEST_F(WarmedByTheSecondRelease, NeverServesAStub) {
  EXPECT_TRUE(serves(case_path("body_for_ampere.cu"), "90"));
  EXPECT_FALSE(serves(case_path("body_for_ampere.cu"), "75"));
  EXPECT_FALSE(serves(case_path("body_for_ampere.cu"), "50"));
  EXPECT_FALSE(serves(case_path("body_for_hopper.cu"), "90"));
}

TEST_F(WarmedByTheSecondRelease, NeverServesPascalsSchedulingToANewerGpu) {
  EXPECT_TRUE(serves(sample("lock.anysm"), "50"));
  EXPECT_FALSE(serves(sample("lock.anysm"), "90"));
}

TEST_F(WarmedByTheSecondRelease, NeverServesALinkOfTwoArchitectures) {
  EXPECT_TRUE(serves(sample("linked.anysm"), "90"));
  EXPECT_FALSE(serves(sample("linked.anysm"), "75"));
}

TEST_F(WarmedByTheSecondRelease, NeverServesWhatARuleGotWrong) {
  EXPECT_TRUE(serves(sample("rules.ptx"), "90"));
  EXPECT_FALSE(serves(sample("rules.ptx"), "75"));
  EXPECT_FALSE(serves(sample("rules.ptx"), "50"));
}

TEST_F(WarmedByTheSecondRelease, NeverServesAHazardThatItDidNotSee) {
  cache::import_bundle(base::read_file(sample("pool.bundle")), "sample",
                       *cache::Folder::writable({.folder = path("cache")}), 0);
  EXPECT_TRUE(serves(sample("pool.ptx"), "75"));
  EXPECT_FALSE(serves(sample("pool.ptx"), "61"));
  EXPECT_TRUE(serves(sample("table.ptx"), "61"));
}

TEST_F(WarmedByTheSecondRelease, NeverServesTwoCopiesOfAVariable) {
  EXPECT_FALSE(serves(sample("own_namespace.ptx"), "90"));
  EXPECT_FALSE(serves(case_path("own_namespace.cu"), "90"));
}

TEST_F(WarmedByTheSecondRelease, NeverServesCodeThatLostAnOption) {
  EXPECT_FALSE(serves(Spec().file(sample("rules.ptx")).option("--fmad=false"), "90"));
}

TEST_F(FakeGpu, WhatTheThirdReleaseWarmedServesWithItsOutcomes) {
  use({{{"Pascal", 61}}, 12090});
  const std::string folder = source_path("tests/formats/made_by_0.3/");
  cache::import_bundle(base::read_file(folder + "warmed.bundle"), "sample",
                       *cache::Folder::writable({.folder = path("cache")}), 0);
  const Runtime node = runtime({{"ANYSM_CACHE_ONLY", "1"}, {"ANYSM_TOOLKITS", "none"}});
  const Module lanes = node.load_file(folder + "lanes.cu");
  EXPECT_STREQ(lanes.kernel<int*>("add_lanes").report().rules, "redux");
  EXPECT_TRUE(throws([&] { lanes.kernel<float*>("add_lanes"); }, ANYSM_ERROR_SIGNATURE));
  const Module three = node.load_file(folder + "three.ptx");
  EXPECT_STREQ(three.untyped_kernel("sums").report().rules, "redux");
  EXPECT_TRUE(throws([&] { three.untyped_kernel("clusters"); }, ANYSM_ERROR_UNSUPPORTED));
  EXPECT_STREQ(three.untyped_kernel("spills").report().verdict, "lowered");
}

}  // namespace
}  // namespace anysm::test
