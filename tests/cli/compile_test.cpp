#include <gmock/gmock.h>

#include <filesystem>

#include "cli/tool.hpp"
#include "cuda/binary/cubin.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

using testing::HasSubstr;

class CompileCommand : public testing::Test {
 protected:
  CompileCommand() {
    tool_.environment["ANYSM_TOOLKITS"] = path_list({toolkit_root(13), toolkit_root(12)});
  }

  ToolRun compile(const std::string& file, const char* sm, std::vector<std::string> more = {}) {
    more.insert(more.begin(), {"compile", file, "--arch", sm, "-o", "out.cubin", "--json"});
    return tool_.run(more);
  }
  std::string output() const { return base::read_file(tool_.path("out.cubin")); }
  std::vector<std::string> kernels() const {
    std::vector<std::string> names;
    for (const cuda::CubinKernel& kernel : cuda::read_cubin(output(), "out.cubin").kernels)
      names.push_back(kernel.name);
    return names;
  }

  Tool tool_;
};

TEST_F(CompileCommand, ALinkToAnotherReleaseOfTheProgramLeadsToThatOnesCompiler) {
  namespace fs = std::filesystem;
  const std::map<std::string, std::string> releases{
      {"13.0", toolkit_root(13)}, {"12.9", toolkit_root(12) + "/nvidia/cuda_nvcc"}};
  for (const auto& [version, root] : releases) {
    fs::create_directories(tool_.path(version + "/bin"));
    fs::copy_file(tool_.program_file, tool_.path(version + "/bin/anysm"));
    fs::create_directories(tool_.path(version + "/toolkits"));
    fs::create_directory_symlink(root, tool_.path(version + "/toolkits/cuda"));
  }
  tool_.environment["ANYSM_TOOLKITS"] = "";
  for (const char* linked : {"", "/bin/anysm"}) {  // the release's folder, and then the program
    tool_.program_file = tool_.path(*linked == 0 ? "current/bin/anysm" : "current");
    for (const char* version : {"13.0", "12.9"}) {
      fs::remove(tool_.path("current"));
      fs::create_symlink(tool_.path(version) + linked, tool_.path("current"));
      const ToolRun run = compile(case_path("counters.ptx"), "sm_86");
      EXPECT_EQ(run.json["compiler"]["version"], version) << linked << run;
    }
  }
}

TEST_F(CompileCommand, SecondRunComesFromTheCacheEvenWithNoToolkit) {
  ToolRun first =
      compile(case_path("std_headers.cu"), "sm_86", {"--kernel", "clamp_finite<float>"});
  EXPECT_EQ(first.json["origin"], "compiled") << first;
  EXPECT_EQ(first.json["compiler"], (nlohmann::json{{"name", "NVRTC"}, {"version", "13.0"}}));
  const std::string cubin = output();
  tool_.environment["ANYSM_TOOLKITS"] = "none";
  EXPECT_EQ(compile(case_path("std_headers.cu"), "8.6", {"--kernel", "clamp_finite< float >"})
                .json["origin"],
            "cache");
  EXPECT_EQ(output(), cubin);
  EXPECT_EQ(compile(case_path("std_headers.cu"), "sm_86",
                    {"--kernel", "clamp_finite<float>", "--driver", "535"})
                .json["error"]["code"],
            "no_compiler");
}

TEST_F(CompileCommand, WindowsFileGivesTheSameCubin) {
  ASSERT_EQ(compile(case_path("sum_squares_sm61.ptx"), "sm_50").status, 0);
  const std::string clean = output();
  ASSERT_EQ(compile(case_path("sum_squares_windows.ptx"), "sm_50").status, 0);
  EXPECT_EQ(output(), clean);
}

TEST_F(CompileCommand, SuffixIsPartOfTheKey) {
  for (const char* sm : {"sm_100", "sm_100a", "sm_100f"})
    EXPECT_EQ(compile(case_path("sum_squares_sm61.ptx"), sm).json["origin"], "compiled");
  EXPECT_EQ(compile(case_path("sum_squares_sm61.ptx"), "sm_110").json["origin"], "compiled");
  EXPECT_EQ(compile(case_path("sum_squares_sm61.ptx"), "sm_101").json["origin"], "cache");
}

TEST_F(CompileCommand, KernelPicksWhatItNeedsFromPtx) {
  compile(case_path("counters.ptx"), "sm_86", {"--kernel", "fill"});
  EXPECT_THAT(kernels(), testing::ElementsAre("fill"));
  compile(case_path("counters.ptx"), "sm_86");
  EXPECT_THAT(kernels(), testing::UnorderedElementsAre("bump", "fill", "peek"));
  ToolRun unknown = compile(case_path("counters.ptx"), "sm_86", {"--kernel", "full"});
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.json["error"]["message"].get<std::string>(), HasSubstr("fill"));
}

TEST_F(CompileCommand, FailureLeavesTheOutputAlone) {
  tool_.write("out.cubin", "precious");
  tool_.environment["ANYSM_TOOLKITS"] = toolkit_root(13);
  ToolRun run = compile(tool_.write("k.cu", "__global__ void k() {}"), "sm_61");
  EXPECT_EQ(run.json["error"]["code"], "compiler_too_new");
  EXPECT_THAT(run.json["error"]["message"].get<std::string>(), HasSubstr("nvidia-cuda-nvrtc-cu12"));
  EXPECT_EQ(compile("k.cu", "sm_6x").status, 2);
  EXPECT_EQ(output(), "precious");
}

TEST_F(CompileCommand, NeverStartsTheDriver) {
  tool_.environment["LD_LIBRARY_PATH"] = build_path("lib/fake_driver");
  tool_.environment["LD_DEBUG"] = "files";
  tool_.environment["LD_DEBUG_OUTPUT"] = tool_.write("loader/log", "");  // a file for each process
  const ToolRun run =
      compile(tool_.write("a.cu", "__device__ void f(); __global__ void k() { f(); }"), "sm_90",
              {tool_.write("b.cu", "__device__ void f() {}")});
  EXPECT_EQ(run.status, 0);
  std::string loaded;
  for (const std::string& name : base::list_folder(tool_.path("loader"))) {
    loaded += base::read_file(tool_.path("loader/" + name));
  }
  EXPECT_THAT(loaded, HasSubstr("libnvJitLink"));
  EXPECT_EQ(loaded.find("libcuda.so"), std::string::npos);
}

// The fake driver runs no kernel.
TEST_F(CompileCommand, DemoNoticesAWrongPicture) {
  tool_.environment["LD_LIBRARY_PATH"] = build_path("lib/fake_driver");
  ToolRun run = tool_.run({"demo", "--json"});
  EXPECT_EQ(run.json["kernels"].size(), 2) << run;
  EXPECT_THAT(run.json["error"].dump(), HasSubstr("differs from the CPU's picture"));
}

TEST_F(CompileCommand, DemoWithoutAGpuBuildsForEverySm) {
  tool_.environment["CUDA_VISIBLE_DEVICES"] = "-1";
  ToolRun run = tool_.run({"demo", "--json"});
  ASSERT_EQ(run.json["builds"].size(), 22) << run;
  for (auto& build : run.json["builds"]) {
    EXPECT_EQ(build["cold"]["origin"], "compiled");
    EXPECT_EQ(build["warm"]["origin"], "cache");
  }
  EXPECT_EQ(run.json["builds"][1]["verdict"], "lowered");
}

}  // namespace
}  // namespace anysm::test
