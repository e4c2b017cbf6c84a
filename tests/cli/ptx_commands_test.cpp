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
.visible .entry hard() { fence.proxy.tensormap::generic.release.gpu; ret; }
)";

TEST(LowerCommand, TakesTheVariantAndTheNamesThatCompileDoes) {
  Tool tool;
  tool.environment["ANYSM_TOOLKITS"] = toolkit_root(12);
  tool.write("fused.cu", base::read_file(case_path("tensor_tile.cu")));
  tool.write("plain.cu",
             "template <class T> __global__ void fill(T* p) { *p = 1; }\n"
             "template __global__ void fill<float>(float*);\n"
             "__global__ void plain(int* p) { *p = 2; }\n");
  for (const std::string range : {"all", "70-"}) {
    ASSERT_EQ(tool.run({"embed", "--variant", "fused:" + range + ":fused.cu", "--variant",
                        "plain:all:plain.cu", "-o", "both.anysm"})
                  .status,
              0);
    for (const auto& [sm, variant] : {std::pair("61", "plain"), {"75", "fused"}}) {
      for (const char* command : {"lower", "compile"}) {
        const ToolRun run = tool.run({command, "both.anysm", "--arch", sm, "-o", "out", "--json"});
        EXPECT_EQ(run.json["variant"], variant) << range << run;
      }
    }
  }
  for (const char* kernel : {"fill<float>", "plain"}) {
    const ToolRun run =
        tool.run({"lower", "plain.cu", "--arch", "61", "--kernel", kernel, "-o", "out", "--json"});
    EXPECT_EQ(run.json["kernels"].size(), 1U) << run;
  }
}

TEST(LowerCommand, LeavesCallsIntoOptixAsTheyAre) {
  const Tool tool;
  tool.write("program.ptx", R"(.version 6.5
.target sm_61
.address_size 64
.visible .entry __raygen__go() {
  .reg .b32 r;
  .reg .b64 d;
  call (r), _optix_get_launch_index_x, ();
  dp4a.u32.u32 r, r, r, r;
  st.u32 [d], r;
  ret;
}
)");
  const ToolRun run = tool.run({"lower", "program.ptx", "--arch", "50", "-o", "out.ptx"});
  ASSERT_EQ(run.status, 0) << run;
  EXPECT_THAT(base::read_file(tool.path("out.ptx")),
              testing::AllOf(testing::HasSubstr("call (r), _optix_get_launch_index_x, ();"),
                             testing::HasSubstr(".target sm_50"),
                             testing::Not(testing::HasSubstr("dp4a"))));
  EXPECT_THAT(tool.run({"compile", "program.ptx", "--arch", "50", "-o", "out"}).err,
              testing::HasSubstr("OptiX"));
}

TEST(LowerCommand, PrintsAfterAPass) {
  const Tool tool;
  tool.write("two.ptx", kTwoKernelsPtx);
  const auto after = [&](const char* pass) {
    return tool.run({"lower", "two.ptx", "--arch", "61", "--kernel", "easy", "-o", "out.ptx",
                     "--print-after", pass});
  };
  EXPECT_THAT(after("directives").out, testing::HasSubstr("match.any"));
  EXPECT_THAT(after("rules").out, testing::HasSubstr("shfl.sync"));
  EXPECT_THAT(after("none").err, testing::HasSubstr("reconvergence"));
}

TEST(OneKernel, IsBuiltWithoutReadingTheOthersOfAModuleThatNeedsLowering) {
  Tool tool;
  tool.environment["ANYSM_TOOLKITS"] = toolkit_root(12);
  tool.write("three.ptx", std::string(kTwoKernelsPtx) + ".entry broken() { .reg .b32 r<; }\n");
  const auto status = [&](const char* kernel) {
    return tool.run({"compile", "three.ptx", "--arch", "61", "--kernel", kernel, "-o", "out"})
        .status;
  };
  EXPECT_EQ(status("easy"), 0);
  EXPECT_EQ(status("broken"), 1);
}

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
              testing::HasSubstr("line 5: fence.proxy.tensormap::generic.release.gpu"));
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
