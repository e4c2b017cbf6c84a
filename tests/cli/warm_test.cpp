#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "cache/upkeep.hpp"
#include "cli/fleet_fixture.hpp"
#include "support/servers.hpp"

namespace anysm::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class WarmCommand : public FleetFixture {
 protected:
  /// Whether `compile` needs no compiler.
  bool is_warm(Words words) {
    words.insert(words.begin(), {"compile", "-o", "out.cubin", "--json"});
    const std::string toolkits = std::exchange(tool.environment["ANYSM_TOOLKITS"], "none");
    const ToolRun ran = tool.run(words);
    tool.environment["ANYSM_TOOLKITS"] = toolkits;
    return ran.json.value("origin", "") == "cache";
  }
  Program program(Words words, const std::string& out) const {
    words.insert(words.begin(), build_path("bin/anysm"));
    return {words, tool.environment, tool.path("."), out, tool.path("err")};
  }
};

TEST_F(WarmCommand, ServesEachRowWithACompilerThatItsDriverTakes) {
  install({13, 12, 11});
  const auto answer = run({"warm", sums, "--fleet", fleet});
  EXPECT_THAT(counts(answer), ElementsAre(9, 0, 4, 0));
  const Words compilers = column(answer, "compiler");
  EXPECT_THAT(
      Words(compilers.begin() + 3, compilers.begin() + 9),
      ElementsAre("", "ptxas 12.9", "ptxas 12.9", "ptxas 12.9", "ptxas 11.8", "ptxas 12.9"));
  EXPECT_THAT(column(answer, "fix")[0], HasSubstr("update the NVIDIA driver"));
  EXPECT_THAT(counts(run({"warm", sums, "--fleet", fleet, "--strict"}, 1)),
              ElementsAre(0, 9, 4, 0));
  EXPECT_TRUE(is_warm({sums, "--arch", "80", "--driver", "470.256.02"}));
  EXPECT_TRUE(is_warm({sums, "--arch", "61", "--kernel", "sum_squares"}));
  EXPECT_FALSE(is_warm({sums, "--arch", "90", "--driver", "535"}));
}

TEST_F(WarmCommand, NewerDriversShareWhatAnOlderOneGot) {
  install({12});
  tool.write("gpus.csv",
             "compute_cap,driver_version\n8.6,580.65.06\n8.6,535.54.03\n8.6,535.183.01\n");
  const auto answer = run({"warm", sums, "--fleet", "gpus.csv", "-j4"});
  EXPECT_THAT(column(answer, "driver"), ElementsAre("535.54.03", "580.65.06"));
  EXPECT_THAT(column(answer, "status"), ElementsAre("compiled", "cached"));
}

TEST_F(WarmCommand, WithNoDriverGivenReachesTheMostDrivers) {
  install({13, 12, 11});
  run({"compile", sums, "--arch", "86", "-o", "out.cubin"});
  const Words words{"warm", sums, "--arch", "86,120"};
  EXPECT_THAT(column(run(words), "compiler"), ElementsAre("ptxas 11.8", "ptxas 12.9"));
  EXPECT_THAT(counts(run(words)), ElementsAre(0, 2, 0, 0));
  EXPECT_TRUE(is_warm({sums, "--arch", "86", "--driver", "470"}));
}

TEST_F(WarmCommand, SaysWhatToInstall) {
  install({13});
  const auto answer = run({"warm", sums, "--arch", "37,61,86"});
  EXPECT_THAT(column(answer, "status"), ElementsAre("skipped", "skipped", "compiled"));
  EXPECT_THAT(column(answer, "fix"),
              ElementsAre(HasSubstr("CUDA 11"), HasSubstr("CUDA 12"), "null"));
  install({});
  tool.write("scale.cu", kScaleSource);
  EXPECT_THAT(column(run({"warm", "scale.cu", "--arch", "75,86"}), "fix"),
              Each(HasSubstr("NVRTC")));
}

TEST_F(WarmCommand, PtxForANewDriverLeavesThatOfAnOldOne) {
  tool.write("new.ptx",
             ".version 7.8\n.target sm_75\n.address_size 64\n"
             ".visible .entry k(.param .u64 p) {\n.reg .b32 %r;\n.reg .b64 %a;\n"
             "ld.param.u64 %a, [p];\nld.u32 %r, [%a];\nszext.clamp.s32 %r, %r, 8;\n"
             "st.u32 [%a], %r;\nret;\n}\n");
  tool.write("gpus.csv", "compute_cap,driver_version\n7.5,418.67\n7.5,535.183.01\n");
  EXPECT_THAT(counts(run({"warm", "new.ptx", "--fleet", "gpus.csv"})), ElementsAre(0, 0, 2, 0));
  const auto answer = run({"check", "new.ptx", "--fleet", "gpus.csv"});
  EXPECT_THAT(column(answer, "cached"), Each("true"));
  EXPECT_THAT(column(answer, "verdict"), ElementsAre("lowered", "native"));
}

TEST_F(WarmCommand, CoversEveryKernelOfALargeModule) {
  install({13});
  tool.write("many.ptx", numbered_kernels(6, 15'000));
  EXPECT_THAT(counts(run({"warm", "many.ptx", "--arch", "86", "-j2"})), ElementsAre(1, 0, 0, 0));
  // The list of kernels, two batches, and the module with no kernel that the hooks load first.
  EXPECT_EQ(cache::stats(tool.path("cache")).entries, 4U);
  for (int i = 0; i < 6; ++i) {
    EXPECT_TRUE(is_warm({"many.ptx", "--arch", "86", "--kernel", base::format("k{}", i)})) << i;
  }
  EXPECT_FALSE(is_warm({"many.ptx", "--arch", "86"}));
  run({"warm", "many.ptx", "--arch", "86", "--whole"});
  EXPECT_TRUE(is_warm({"many.ptx", "--arch", "86"}));
}

TEST_F(WarmCommand, CoversBothWaysToAskForATemplate) {
  install({13});
  tool.write("scale.cu", kScaleSource);
  const Words module{"scale.cu", "--arch", "86", "-DFACTOR=3"};
  const auto with = [&](Words words) {
    words.insert(words.end(), module.begin(), module.end());
    return words;
  };
  const std::string one = "--kernel=scale<float>";
  const std::string other = "--kernel=scale< int >";
  run(with({"warm", one, other, "--lookup=listed"}));
  EXPECT_TRUE(is_warm(with({other, one})));
  EXPECT_FALSE(is_warm(with({one})));
  EXPECT_THAT(counts(run(with({"warm", one, other}))), ElementsAre(1, 0, 0, 0));
  EXPECT_TRUE(is_warm(with({one})));
  EXPECT_TRUE(is_warm(with({"--kernel=zero"})));
  EXPECT_THAT(counts(run(with({"warm", one, other}))), ElementsAre(0, 1, 0, 0));
}

TEST_F(WarmCommand, GoesOnAfterFailures) {
  install({12});
  tool.write("broken.cu", "__global__ void k() { oops; }");
  tool.write("some.ptx", numbered_kernels(2, 0, "redux.sync.add.u32 %r, %r, -1;"));
  const auto answer =
      run({"warm", "broken.cu", "absent.cu", "some.ptx", sums, "--arch=75", "--no-lowering"}, 1);
  EXPECT_THAT(counts(answer), ElementsAre(1, 0, 0, 3));
  EXPECT_THAT(column(answer, "code"), ElementsAre("compile", "io", "unsupported", "null"));
  EXPECT_THAT(column(answer, "reason")[0], HasSubstr("oops"));
  EXPECT_TRUE(is_warm({"some.ptx", "--arch=75", "--no-lowering", "--kernel=k0"}));
}

TEST_F(WarmCommand, StopsARunawayAndBuildsTheRest) {
  install({13});
  tool.write("slow.cu", R"(
      template <int A, long B> struct T { static constexpr long v = T<A - 1, 2 * B>::v + T<A - 1, 2 * B + 1>::v; };
      template <long B> struct T<0, B> { static constexpr long v = 1; };
      __global__ void k(long* x) { *x = T<40, 0>::v; })");
  const auto answer = run({"warm", "slow.cu", sums, "--arch=86", "--timeout=2", "-j1"}, 1);
  EXPECT_THAT(column(answer, "status"), ElementsAre("failed", "compiled"));
  EXPECT_EQ(answer["error"]["code"], "timeout");
}

TEST_F(WarmCommand, ResumesAfterAKill) {
  install({12});
  const Words words{"warm", sums, "--arch=50,52,53,60,61,62,70,72,75,80,86,89", "-j1"};
  {
    const Child killed([&] { return execute(program(words, tool.path("out"))); });
    ASSERT_TRUE(eventually([&] { return cache::stats(tool.path("cache")).entries > 0; }));
  }
  const std::vector<int> resumed = counts(run(words));
  EXPECT_GE(resumed[1], 1);
  EXPECT_EQ(resumed[0] + resumed[1], 12);
}

TEST_F(WarmCommand, ShardsCoverEverythingOnceInAnyOrder) {
  const std::string other = case_path("sum_squares_isa90.ptx");
  const auto work_of = [&](const std::string& shard, const std::string& a, const std::string& b) {
    const auto answer = run({"warm", a, b, "--fleet", fleet, "--shard", shard});
    std::set<std::string> work;
    for (const auto& result : answer["results"]) {
      work.insert(base::format("{}{}", result["module"].dump(), result["gpu"].dump()));
    }
    return work;
  };
  std::multiset<std::string> all;
  for (const char* shard : {"0/3", "1/3", "2/3"}) {
    const auto work = work_of(shard, sums, other);
    EXPECT_GE(work.size(), 8U);
    EXPECT_EQ(work, work_of(shard, other, sums));
    all.insert(work.begin(), work.end());
  }
  const auto whole = work_of("0/1", sums, other);
  EXPECT_EQ(all, std::multiset(whole.begin(), whole.end()));
  EXPECT_EQ(work_of("3/3", sums, other), work_of("0/3", sums, other));
  EXPECT_THAT(work_of("99/100", sums, other), testing::IsEmpty());
  for (const char* wrong : {"4/3", "0/0", "1", "1/", "a/b", "1/2/3"}) {
    run({"warm", sums, "--arch=75", "--shard", wrong}, 2);
  }
}

#ifdef __linux__
TEST_F(WarmCommand, FailsIfNoStoreTakesTheEntries) {
  install({13});
  tool.environment["ANYSM_CACHE_DIR"] = "none";
  EXPECT_EQ(run({"warm", sums, "--arch=86"}, 1)["error"]["code"], "io");
  tool.environment["ANYSM_CACHE_DIR"] = tool.write("file", "x") + "/cache";
  EXPECT_THAT(counts(run({"warm", sums, "--arch=86"}, 1)), ElementsAre(0, 0, 0, 1));

  const LoopbackPort closed;
  tool.environment["ANYSM_CACHE_DIR"] = tool.path("cache");
  tool.environment["ANYSM_REMOTE"] = closed.url();
  tool.environment["ANYSM_REMOTE_WRITE"] = "1";
  EXPECT_THAT(column(run({"warm", sums, "--arch=86"}, 1), "reason"),
              Each(HasSubstr("not be stored")));
}
#endif

TEST_F(WarmCommand, WarnsOfACapThatEvictsItsWork) {
  install({13});
  EXPECT_EQ(tool.run({"warm", sums, "--arch=75,80"}).err, "");
  tool.environment["ANYSM_CACHE_MAX_SIZE"] = "40K";
  EXPECT_THAT(tool.run({"warm", sums, "--arch=86,87,89,90,100,120"}).err,
              HasSubstr("raise ANYSM_CACHE_MAX_SIZE"));
}

#ifdef __linux__
TEST_F(WarmCommand, SharesTheFolder) {
  const auto is_public = [&] {
    return (base::file_info(tool.path("cache"))->permissions & 5) == 5;
  };
  run({"warm", sums, "--arch=86"});
  EXPECT_FALSE(is_public());
  run({"warm", sums, "--arch=86", "--share"});
  EXPECT_TRUE(is_public());
}

TEST_F(WarmCommand, DrawsABarOnlyOnATerminal) {
  const Words words{"warm", sums, "--arch=75,86"};
  EXPECT_THAT(tool.run(words).out, AllOf(HasSubstr("\n[2/2] skipped "), Not(HasSubstr("\r"))));

  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  if (terminal < 0 || unlockpt(terminal) != 0) GTEST_SKIP() << "there are no terminals here";
  tool.environment["TERM"] = "xterm";
  EXPECT_EQ(Child([&] { return execute(program(words, ptsname(terminal))); }).wait(), 0);
  std::string shown;
  for (char byte = 0; read(terminal, &byte, 1) == 1;) shown += byte;
  close(terminal);
  EXPECT_THAT(shown, AllOf(HasSubstr("\r[############............] 1/2 "), Not(HasSubstr("[2/2]")),
                           HasSubstr("2 skipped")));
}
#endif

}  // namespace
}  // namespace anysm::test
