#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/os/files.hpp"
#include "cli/tool.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

constexpr const char* kTwoKernelsPtx = R"(.version 9.0
.target sm_90
.address_size 64
.visible .entry easy(.param .u64 out) { .reg .b32 r; match.any.sync.b32 r, r, -1; ret; }
.visible .entry hard() { cp.async.bulk.commit_group; ret; }
)";

TEST(InspectCommand, ShowsLimitsKernelsAndParameters) {
  const Tool tool;
  tool.write("two.ptx", kTwoKernelsPtx);
  const ToolRun run = tool.run({"inspect", "two.ptx", "--json"});
  ASSERT_EQ(run.status, 0) << run;
  EXPECT_EQ(run.json["target"], "sm_90");
  EXPECT_EQ(run.json["lowest_sm"]["sm"], "sm_90");
  EXPECT_EQ(run.json["lowest_sm"]["line"], 5);
  EXPECT_EQ(run.json["kernels"][0]["parameters"][0]["size"], 8);
  EXPECT_THAT(tool.run({"inspect", "two.ptx"}).out,
              testing::HasSubstr("line 5: cp.async.bulk.commit_group"));
}

TEST(InspectCommand, ReadsAFileSavedOnWindowsAndRefusesACutOne) {
  const Tool tool;
  EXPECT_EQ(tool.run({"inspect", case_path("sum_squares_windows.ptx"), "--json"})
                .json["kernels"][0]["name"],
            "sum_squares");
  const ToolRun run =
      tool.run({"inspect", tool.write("cut.ptx", std::string(kTwoKernelsPtx, 120)), "--json"});
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.json["error"]["code"], "bad_ptx");
}

TEST(LowerCommand, WritesNothingIfASelectedKernelIsRefused) {
  const Tool tool;
  tool.write("two.ptx", kTwoKernelsPtx);
  const ToolRun refused = tool.run({"lower", "two.ptx", "--arch", "sm_61", "-o", "out.ptx"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, testing::HasSubstr("TMA"));
  EXPECT_FALSE(base::is_file(tool.path("out.ptx")));

  const ToolRun run = tool.run(
      {"lower", "two.ptx", "--arch", "sm_61", "-o", "out.ptx", "--kernel", "easy", "--json"});
  ASSERT_EQ(run.status, 0) << run;
  EXPECT_EQ(run.json["rules"][0], "match.any");
  EXPECT_THAT(base::read_file(tool.path("out.ptx")),
              testing::StartsWith(".version 8.8\n.target sm_61\n"));
}

TEST(LowerCommand, CompilesSourceFirst) {
  Tool tool;
  tool.environment["ANYSM_TOOLKITS"] = toolkit_root(12);
  const std::string source = case_path("spin_lock.cu");
  const ToolRun run = tool.run({"lower", source, "--arch", "61", "-o", "out.ptx", "--json"});
  EXPECT_EQ(run.json["error"]["code"], "unsafe_lowering") << run;
  EXPECT_EQ(tool.run({"lower", source, "--arch", "61", "-o", "out.ptx", "--assume-safe"}).status,
            0);
  EXPECT_EQ(tool.run({"inspect", source, "--json"}).json["lowest_sm_lowered"]["sm"], "sm_70");
}

TEST(LowerCommand, ChecksItsArguments) {
  const Tool tool;
  tool.write("two.ptx", kTwoKernelsPtx);
  EXPECT_EQ(tool.run({"lower", "two.ptx", "--arch", "pascal", "-o", "out.ptx"}).status, 2);
  EXPECT_EQ(
      tool.run({"lower", "two.ptx", "--arch", "90", "--ptx-isa", "1.0", "-o", "out.ptx"}).status,
      2);
  EXPECT_THAT(tool.run({"lower", "two.ptx", "--arch", "90", "--kernel", "x", "-o", "out.ptx"}).err,
              testing::HasSubstr("easy, hard"));
}

}  // namespace
}  // namespace anysm::test
