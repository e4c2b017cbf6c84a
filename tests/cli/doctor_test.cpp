#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/tool.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

class Doctor : public testing::Test {
 protected:
  void use_machine(const std::string& description) {
    tool.environment["LD_LIBRARY_PATH"] = build_path("lib/fake_driver");
    tool.environment["ANYSM_FAKE_DRIVER"] = description;
  }
  nlohmann::json report() const {
    const ToolRun run = tool.run({"doctor", "--json"});
    EXPECT_EQ(run.status, 0) << run;
    return run.json;
  }
  Tool tool;
};

TEST_F(Doctor, FindsNothingToFixOnAGoodMachine) {
  use_machine("driver=12020;gpu=61 GeForce GTX 1080 Ti");
  tool.environment["ANYSM_TOOLKITS"] = toolkit_root(12);
  const nlohmann::json json = report();
  EXPECT_EQ(json["driver"]["ptx_isa"], "8.2");
  EXPECT_EQ(json["gpus"][0]["sm"], "sm_61");
  EXPECT_EQ(json["gpus"][0]["tools"].size(), 3);
  for (const nlohmann::json& found : json["toolchains"]) {
    EXPECT_EQ(found["sms"], json["toolchains"][0]["sms"]) << found;
    EXPECT_EQ(found.contains("headers"), found["name"] == "NVRTC");
  }
  EXPECT_EQ(json["caches"][0]["entries"], 0);
  EXPECT_EQ(json["problems"], nlohmann::json::array());
}

TEST_F(Doctor, SaysWhatToInstallForAGpuThatWasDropped) {
  use_machine("driver=13000;gpu=61 GeForce GTX 1080 Ti;gpu=90 H100");
  tool.environment["ANYSM_TOOLKITS"] = path_list({toolkit_root(13), "/nowhere"});
  const ToolRun run = tool.run({"doctor"});
  EXPECT_EQ(run.status, 0);
  for (const char* phrase :
       {"NVRTC 13.", "/nowhere (ANYSM_TOOLKITS): is not a folder", "for GeForce GTX 1080 Ti (sm_61",
        "pip install nvidia-cuda-nvrtc-cu12"}) {
    EXPECT_THAT(run.out, testing::HasSubstr(phrase));
  }
  EXPECT_THAT(run.out, testing::Not(testing::HasSubstr("for H100")));
}

TEST_F(Doctor, DriverThatSeesNoGpuIsNotCalledAbsent) {
  use_machine("init=100");
  const ToolRun run = tool.run({"doctor"});
  EXPECT_THAT(run.out, testing::StartsWith("Driver\n  found, but not usable"));
  EXPECT_THAT(run.out, testing::HasSubstr("CUDA_VISIBLE_DEVICES"));
}

TEST_F(Doctor, ReportsEveryProblemAndStillSucceeds) {
  use_machine("init=803;gpu=90 H100");
  tool.environment["ANYSM_CACHE_DIR"] = tool.write("file", "") + "/cache";
  tool.environment["ANYSM_CACHE_READ_ONLY"] = tool.path("gone");
  tool.environment["ANYSM_REMOTE"] = "http://user:secret@127.0.0.1:1/kernels";
  const nlohmann::json json = report();
  std::vector<std::string> codes;
  for (const nlohmann::json& problem : json["problems"]) {
    codes.push_back(problem["code"]);
    EXPECT_NE(problem["fix"], "");
  }
  EXPECT_THAT(codes, testing::ElementsAre("driver_mismatch", "no_compiler", "io", "io"));
  EXPECT_THAT(json.dump(), testing::Not(testing::HasSubstr("secret")));
}

}  // namespace
}  // namespace anysm::test
