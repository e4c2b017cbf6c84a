// `check` and `warm` gate releases. These are the ways in which they could pass what cannot run.
#include "base/os/platform.hpp"
#include "cli/fleet_fixture.hpp"
#include "support/sanitizers.hpp"
#include "support/servers.hpp"

namespace anysm::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Gates : public FleetFixture {
 protected:
  static size_t count_of(const std::string& phrase, const std::string& text) {
    size_t count = 0;
    for (size_t at = 0; (at = text.find(phrase, at)) != std::string::npos; ++at) ++count;
    return count;
  }
};

TEST_F(Gates, EachGpuHasAFirstAndALastDriver) {
  tool.input =
      "cc,driver\n6.1,595.45\n7.0,590\n3.7,535.54\n10.0,535.54\n8.9,515\n13.0,580\n3.0,495";
  for (const char* command : {"check", "warm"}) {
    const auto answer = run({command, sums, "--fleet", "-"}, 1);
    EXPECT_EQ(column(answer, "verdict"), Words(7, "unsupported"));
    EXPECT_THAT(column(answer, "fix"), Contains("install driver 470 on that machine"));
    EXPECT_THAT(column(answer, "reason"), Contains("this GPU needs driver 570 or newer"));
  }
  tool.input = "cc,driver\n6.1,580.95\n3.7,470.82\n10.0,570.26\n8.9,520\n7.5,595.45\n11.0,580\n";
  EXPECT_EQ(column(run({"check", sums, "--fleet", "-"}), "verdict"), Words(6, "native"));
}

TEST_F(Gates, ManyParametersNeedDriver530EvenFromTheCache) {
  install({12});
  tool.write("big.cu",
             "struct Big { char bytes[4089]; };\n__global__ void big(Big, void*) {}\n"
             "struct Fits { char bytes[4088]; };\n__global__ void fits(Fits, void*) {}\n");
  run({"warm", "big.cu", "--arch=80", "--driver=530"});
  const auto answer = run({"check", "big.cu", "--arch=80", "--driver=525"}, 1);
  EXPECT_EQ(answer["error"]["code"], "driver_too_old");
  EXPECT_EQ(answer["results"][0]["kernels"], 2);
  EXPECT_EQ(answer["results"][0]["refused"].size(), 1U);
  EXPECT_EQ(answer["results"][0]["refused"][0]["name"], "big");
  run({"warm", "big.cu", "--arch=80", "--driver=525"}, 1);
  run({"compile", "big.cu", "--arch=80", "--driver=525", "-o", "big.cubin"}, 1);
}

TEST_F(Gates, EachDistinctAnswerIsPrintedOnce) {
  tool.write("new.ptx", numbered_kernels(1, 0, "setmaxnreg.inc.sync.aligned.u32 64;"));
  tool.input = "name,cc,driver\n";
  for (int row = 0; row < 3000; ++row) {
    tool.input += base::format("GPU {},{},{}\n", row, row % 2 == 0 ? 61 : 75, 525 + row % 3 * 10);
  }
  const ToolRun ran = tool.run({"check", sums, "new.ptx", "--fleet", "-"});
  EXPECT_EQ(count_of("3000  sm_61 sm_75  525 535 545", ran.out), 2U) << ran;
  EXPECT_EQ(count_of("fix:", ran.out + ran.err), 1U) << ran;
  EXPECT_THAT(ran.out, testing::EndsWith("\n2 modules on 3000 GPUs: 3000 native, 0 lowered, 0 "
                                         "fallback, 3000 unsupported\n"));
}

TEST_F(Gates, JsonResultsAreNotHeldInMemory) {
  SKIP_IF_SANITIZED("it caps the address space");
  tool.write("k.ptx", numbered_kernels(1));
  for (int row = 0; row < 4000; ++row) tool.input += "A10, 8.6, 550.90.07\n";
  Words words(50, "k.ptx");
  words.insert(words.begin(), {"check", "-j1", "--fleet", "-"});
  tool.memory_cap = 256 << 20;
  EXPECT_EQ(run(words)["results"].size(), 200'000U);
}

TEST_F(Gates, WarmGivesEachVerdictAndNoWorseOneThanCheck) {
  install({13, 12, 11});
  tool.write("new.cu", "#if __CUDACC_VER_MAJOR__ < 12\n#error old\n#endif\n__global__ void k() {}");
  tool.write("old.cu", "__global__ void k() {}");
  tool.write("m.json", R"({"version": 1, "modules": [{"variants": [
    {"name": "new", "sms": "80-", "files": "new.cu"}, {"name": "old", "files": "old.cu"}]}]})");
  const auto promised = column(run({"check", "m.json", "--arch=75;86"}), "verdict");
  EXPECT_THAT(promised, ElementsAre("fallback", "native"));
  EXPECT_EQ(column(run({"warm", "m.json", "--arch=75;86"}), "verdict"), promised);
  install({11});
  run({"cache", "clear"});
  EXPECT_THAT(tool.run({"warm", "m.json", "--arch=86"}).out,
              AllOf(HasSubstr(": fallback"), HasSubstr("'new' was passed over")));
}

TEST_F(Gates, WarmFailsForWhatItHasEvicted) {
  install({13});
  tool.environment["ANYSM_CACHE_MAX_SIZE"] = "40k";
  const Words words{"warm", sums, "--arch=75;80;86;87;89;90", "-j1"};
  const auto warmed = run(words, 1);
  EXPECT_THAT(warmed["error"]["message"].get<std::string>(), HasSubstr("ANYSM_CACHE_MAX_SIZE"));
  Words kept;
  for (const std::string& status : column(warmed, "status")) {
    kept.emplace_back(status == "failed" ? "false" : "true");
  }
  EXPECT_EQ(column(run({"check", sums, words[2]}), "cached"), kept);
  tool.environment["ANYSM_CACHE_MAX_SIZE"] = "0";
  run(words);
}

#ifdef __linux__
TEST_F(Gates, WarmFailsIfAnUploadDidNotArrive) {
  install({13});
  const MoodyStore store;
  tool.environment["ANYSM_REMOTE_WRITE"] = "1";
  for (const char* mood : {"/sign-in", "/forgetful"}) {
    tool.environment["ANYSM_REMOTE"] = store.url(mood);
    EXPECT_THAT(column(run({"warm", sums, "--arch=80"}, 1), "status"), Each("failed"));
  }
}
#endif

TEST_F(Gates, ARejectedNvrtcIsNamed) {
  const std::string copy = tool.write(
      base::on_windows() ? "kit/bin/nvrtc64_120_0.dll" : "kit/lib/libnvrtc.so.12", "not a library");
  tool.environment["ANYSM_TOOLKITS"] = tool.path("kit");
  tool.write("k.cu", kScaleSource);
  EXPECT_THAT(
      column(run({"check", "k.cu", "--arch=80"}, 1), "reason"),
      ElementsAre(AllOf(HasSubstr("no NVRTC was found"), HasSubstr(copy + " was rejected"))));
}

TEST_F(Gates, ControlCharactersNeverReachTheTerminal) {
  install({13});
  const std::string name = "a\x1b[2J\xc2\x9b\r\xc3\x9b.cu";
  tool.write(name, "#error \"\x1b]0;title\x07\"\n");
  tool.input = "name,cc\nT\x1b[31m\xc2\x9b\x7f,7.5\n";
  for (const Words& words : {Words{"check", name, "--fleet", "-"},
                             {"warm", name, "--fleet", "-"},
                             {"check", name, "--fleet", "-", "--json"},
                             {"compile", name, "--arch=75", "-o", "out"},
                             {name}}) {
    tool.environment["ANYSM_LOG"] = "debug";
    const ToolRun ran = tool.run(words);
    const std::string shown = ran.out + ran.err;
    EXPECT_EQ(shown.find_first_of("\x1b\r\x07\x7f"), std::string::npos) << ran;
    EXPECT_THAT(shown, AllOf(Not(HasSubstr("\xc2\x9b")), HasSubstr("[2J"))) << ran;
  }
  EXPECT_THAT(tool.run({"check", name, "--arch=75"}).out,
              HasSubstr("a\\x1b[2J\\xc2\\x9b\\x0d\xc3\x9b.cu"));
}

}  // namespace
}  // namespace anysm::test
