#include <filesystem>
#include <map>

#include "cli/fleet_fixture.hpp"
#include "support/servers.hpp"

namespace anysm::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class CheckCommand : public FleetFixture {};

std::map<std::string, base::FileInfo> files_under(const std::string& folder) {
  std::map<std::string, base::FileInfo> files;
  for (const auto& item : std::filesystem::recursive_directory_iterator(folder)) {
    files[item.path().string()] = base::file_info(item.path().string()).value();
  }
  return files;
}

TEST_F(CheckCommand, PlainPtxRunsOnTheWholeFleetWithNoToolkit) {
  const auto answer = run({"check", sums, case_path("sum_squares_isa90.ptx"), "--fleet", fleet});
  EXPECT_EQ(column(answer, "verdict"), Words(26, "native"));
  EXPECT_THAT(column(answer, "confirmed_by"), Each("tables"));
  EXPECT_THAT(column(answer, "cached"), Each("false"));
  EXPECT_EQ(answer["results"][0]["gpu"], "Tesla K80");
  EXPECT_EQ(answer["results"][12]["module"], sums);
  EXPECT_EQ(answer["results"][25]["arch"], "sm_120");
  EXPECT_FALSE(base::is_folder(tool.path("cache")));
}

TEST_F(CheckCommand, GivesAResultForEachRowInItsOrder) {
  tool.write("gpus.csv",
             "name,compute_cap,driver_version\nB,9.0,580.65.06\nA,6.1,390.48\nC,9.0,580.82.07\n");
  const auto answer = run({"check", sums, "--fleet", "gpus.csv"}, 1);
  EXPECT_THAT(column(answer, "gpu"), ElementsAre("B", "A", "C"));
  EXPECT_THAT(column(answer, "driver"), ElementsAre("580.65.06", "390.48", "580.82.07"));
  EXPECT_THAT(column(answer, "verdict"), ElementsAre("native", "unsupported", "native"));
  EXPECT_EQ(answer["error"]["code"], "driver_too_old");
}

TEST_F(CheckCommand, PlansIdenticalTargetsOnce) {
  install({13});
  tool.environment["ANYSM_LOG"] = "debug";
  tool.write("gpus.csv", "name,compute_cap,driver_version\nB,9.0,580.65.06\nC,9.0,580.82.07\n");
  const ToolRun ran = tool.run({"check", sums, "--fleet", "gpus.csv"});
  EXPECT_THAT(ran.err, HasSubstr("assembling"));
  EXPECT_EQ(ran.err.find("assembling"), ran.err.rfind("assembling")) << ran;
}

TEST_F(CheckCommand, SaysWhichAssemblerConfirmedIt) {
  const Words words{"check", sums, "--arch", "37;61", "--driver", "418.67"};
  install({12});
  EXPECT_THAT(column(run(words), "confirmed_by"), ElementsAre("tables", "ptxas 12.9"));
  install({11});
  const auto answer = run(words);
  EXPECT_THAT(column(answer, "confirmed_by"), Each("ptxas 11.8"));
  EXPECT_THAT(column(answer, "needs_driver_jit"), Each("true"));
}

TEST_F(CheckCommand, AnAssemblerOlderThanTheHeaderStillConfirms) {
  install({12});
  const auto answer =
      run({"check", case_path("sum_squares_isa90.ptx"), "--arch=61", "--no-toolkit"});
  EXPECT_THAT(column(answer, "confirmed_by"), ElementsAre("ptxas 12.9"));
}

TEST_F(CheckCommand, AnAssemblerOverrulesTheTables) {
  tool.write("bad.ptx", numbered_kernels(1, 0, "add.u32 %r, %r, %a;"));
  const Words words{"check", "bad.ptx", "--arch", "80", "--no-toolkit"};
  EXPECT_THAT(column(run(words), "confirmed"), ElementsAre("false"));
  install({12});
  EXPECT_THAT(column(run(words, 1), "reason"), ElementsAre(HasSubstr("ptxas 12.9")));
}

TEST_F(CheckCommand, GivesEachVerdictWithItsReason) {
  install({12});
  tool.write("redux.ptx", numbered_kernels(1, 0, "redux.sync.add.u32 %r, %r, -1;"));
  tool.write("old.ptx", numbered_kernels(1));
  tool.write("m.json", R"({"version": 1, "modules": {"name": "two", "variants": [
      {"name": "new", "sms": "80-", "files": "redux.ptx"}, {"files": "old.ptx"}]}})");
  const Words words{"check", "redux.ptx", "m.json", case_path("spin_lock.cu"), "--arch", "61,80"};
  const auto answer = run(words, 1);
  EXPECT_THAT(column(answer, "verdict"),
              ElementsAre("lowered", "native", "fallback", "native", "unsupported", "native"));
  const Words reasons = column(answer, "reason");
  EXPECT_THAT(reasons[0], HasSubstr("redux"));
  EXPECT_THAT(reasons[2], HasSubstr("'new' was passed over"));
  EXPECT_THAT(reasons[4], AllOf(HasSubstr("sm_70"), HasSubstr("sm_61")));
  EXPECT_NE(answer["results"][4]["fix"], "");
  const ToolRun text = tool.run(words);
  EXPECT_EQ(text.status, 1);
  EXPECT_THAT(text.out,
              AllOf(HasSubstr("unsupported [3]"), HasSubstr("\n[3] "), HasSubstr("fix: ")));
}

TEST_F(CheckCommand, OneRefusedKernelFailsTheModule) {
  tool.write("some.ptx", numbered_kernels(2, 0, "redux.sync.add.u32 %r, %r, -1;"));
  const auto answer = run({"check", "some.ptx", "--arch", "75,80", "--no-lowering"}, 1);
  EXPECT_THAT(column(answer, "verdict"), ElementsAre("unsupported", "native"));
  EXPECT_THAT(column(answer, "reason")[0], HasSubstr("redux"));
}

TEST_F(CheckCommand, SourceRunsWithoutAToolkitOnlyWhereItIsWarmed) {
  install({13});
  tool.write("scale.cu", kScaleSource);
  run({"warm", "scale.cu", "--arch", "86"});
  const auto before = files_under(tool.path("cache"));
  const auto answer = run({"check", "scale.cu", "--arch", "86,90", "--no-toolkit"}, 1);
  EXPECT_THAT(column(answer, "verdict"), ElementsAre("native", "unsupported"));
  EXPECT_THAT(column(answer, "cached"), ElementsAre("true", "false"));
  EXPECT_THAT(column(answer, "fix")[1], HasSubstr("NVRTC"));
  EXPECT_THAT(column(run({"check", "scale.cu", "--arch", "86,90"}), "cached"),
              ElementsAre("true", "false"));
  EXPECT_EQ(files_under(tool.path("cache")), before);
}

#ifdef __linux__
TEST_F(CheckCommand, NeitherKeepsNorSendsRemoteEntries) {
  if (!Nginx::missing().empty()) GTEST_SKIP() << Nginx::missing();
  const Nginx server;
  install({13});
  tool.environment["ANYSM_REMOTE"] = server.http("/open");
  tool.environment["ANYSM_REMOTE_WRITE"] = "1";
  run({"warm", sums, "--arch", "86"});
  const auto before = files_under(server.store());
  tool.environment["ANYSM_CACHE_DIR"] = tool.path("other");
  EXPECT_THAT(column(run({"check", sums, "--arch", "86,90"}), "cached"),
              ElementsAre("true", "false"));
  EXPECT_FALSE(base::is_folder(tool.path("other")));
  EXPECT_EQ(files_under(server.store()), before);
}
#endif

TEST_F(CheckCommand, ANodesDriverCanLink) {
  const std::string head = ".version 6.3\n.target sm_50\n.address_size 64\n";
  tool.write("a.ptx", head + ".extern .func f();\n.visible .entry k() { call f, (); ret; }\n");
  tool.write("b.ptx", head + ".visible .func f() { ret; }\n");
  tool.write("m.json",
             R"({"version": 1, "modules": [{"files": ["a.ptx", "b.ptx"]}, {"files": "a.ptx"}]})");
  install({12});
  const auto alone = run({"check", "m.json", "--arch", "61", "--no-toolkit"}, 1);
  EXPECT_THAT(column(alone, "verdict"), ElementsAre("native", "unsupported"));
  EXPECT_EQ(alone["results"][0]["confirmed"], false);
  EXPECT_EQ(run({"check", "m.json", "--arch", "61"}, 1)["results"][0]["confirmed_by"],
            "nvJitLink 12.9");
}

TEST_F(CheckCommand, GoesOnAfterAnUnreadableInput) {
  const auto answer = run({"check", "absent.ptx", sums, "--arch", "75"}, 1);
  EXPECT_THAT(column(answer, "verdict"), ElementsAre("unsupported", "native"));
  EXPECT_EQ(answer["error"]["code"], "io");
}

TEST_F(CheckCommand, RefusesWrongUsage) {
  tool.write("m.json", R"({"version": 1, "modules": {"files": "a.cu"}})");
  run({"check", sums}, 2);
  run({"check", sums, "--arch", "75", "--fleet", fleet}, 2);
  run({"check", sums, "--arch", "fermi"}, 2);
  run({"check", sums, "--arch", "75", "--lookup", "some"}, 2);
  run({"check", "m.json", "--arch", "75", "-DN=1"}, 2);
}

TEST_F(CheckCommand, TheExamplesRun) {
  for (const std::vector<int>& majors : {std::vector{13, 12}, std::vector{13}}) {
    install(majors);
    const auto answer = run({"check", source_path("cache/example/kernels.json"), "--fleet",
                             source_path("cache/example/gpus.csv")});
    EXPECT_THAT(column(answer, "verdict"),
                AllOf(testing::Contains("native"), testing::Contains("fallback")));
  }
}

}  // namespace
}  // namespace anysm::test
