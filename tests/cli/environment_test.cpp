// `check --env` and `warm --env`, on a real virtual environment with made-up distributions.
#include <map>

#include "cli/library_fixture.hpp"

namespace anysm::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class PythonEnvironment : public LibraryFixture {
 protected:
  PythonEnvironment() {
    make("python3 -m venv --without-pip env; ln -s env/lib/python3*/site-packages site");
  }

  void describe(const std::string& name, const Words& files, const Words& needs = {}) const {
    std::string metadata =
        base::format("Metadata-Version: 2.1\r\nName: {}\r\nVersion: 1.0\r\n", name);
    for (const std::string& need : needs) metadata += "Requires-Dist: " + need + "\r\n";
    tool.write("site/" + name + "-1.0.dist-info/METADATA",
               metadata + "\r\nRequires-Dist: prose\r\n");
    tool.write("site/" + name + "-1.0.dist-info/RECORD", base::join(files, ",,\r\n") + ",,\r\n");
  }
  void add(const std::string& name, const std::string& file, const Words& members,
           const Words& needs = {}, const std::string& link = {}) const {
    write_library("site/" + name + '/' + file, {fatbin(members, {.major = 12})}, link);
    describe(name, {name + '/' + file}, needs);
  }
  std::map<std::string, std::string> answers(const std::string& arch, int status) const {
    std::map<std::string, std::string> all;
    const auto answer = run({"check", "--env", "env/bin/python", "--arch", arch}, status);
    for (const auto& result : answer["results"]) {
      std::string& text = all[result["module"]] = result["verdict"];
      if (result["verdict"] != "unsupported" && result["needs_anysm"] == true)
        text += " under anysm";
      for (const auto& blocker : result["blocked_by"]) text += " by " + blocker.get<std::string>();
    }
    return all;
  }
};

TEST_F(PythonEnvironment, EachDistributionWithGpuCodeGetsOneAnswer) {
  add("fine", "_c.so", {"61", "90"});
  add("newer", "_c.so", {"ptx90"});
  add("stuck", "_c.so", {"90"});
  add("user", "_c.so", {"61", "90"}, {"Newer (>=1)", "stuck; extra == 'more'"});
  describe("pure", {"pure.py", "gone.so"});
  EXPECT_THAT(answers("61", 1),
              ElementsAre(Pair("fine", "native"), Pair("newer", "native under anysm"),
                          Pair("stuck", "unsupported"), Pair("user", "native under anysm")));
  EXPECT_THAT(answers("90", 0), testing::Each(Pair(testing::_, "native")));
  const std::string text = tool.run({"check", "--env", "env", "--arch=Pascal"}).out;
  EXPECT_THAT(text,
              AllOf(testing::StartsWith("fix: "), HasSubstr("4 of 5 distributions"),
                    ContainsRegex("newer +1.0 +sm_60 sm_61 +runs under anysm, told sm_90\n")));
}

TEST_F(PythonEnvironment, WhatNeedsOneThatDoesNotRunSaysSo) {
  add("nvidia-cublas", "libcublas.so.12", {"80"});
  describe("toolkit", {}, {"nvidia_cublas==1.0; sys_platform == 'linux' and extra == \"blas\""});
  add("framework", "libframework.so", {"61", "80"}, {"toolkit[fft,blas]==1.0"});
  add("linked", "_c.so", {"61", "80"}, {}, "site/framework/libframework.so");
  add("apart", "_c.so", {"61", "80"}, {"toolkit"});
  EXPECT_THAT(answers("61", 1), ElementsAre(Pair("apart", "native"),
                                            Pair("framework", "unsupported by nvidia-cublas"),
                                            Pair("linked", "unsupported by nvidia-cublas"),
                                            Pair("nvidia-cublas", "unsupported")));
  EXPECT_THAT(tool.run({"check", "--env=env", "--arch=61"}).out,
              HasSubstr("does not run: it needs nvidia-cublas, which does not run"));
}

TEST_F(PythonEnvironment, FilesForOtherGpusAndOptionalLibrariesAreNoFailure) {
  add("nvidia-cusparselt", "libcusparseLt.so.0", {"80"});
  add("framework", "_c.so", {"61", "80"}, {"nvidia-cusparselt"});
  add("server", "_c.so", {"61", "80"});
  write_library("site/server/_hopper.so", {fatbin({"90a"})});
  describe("server", {"server/_c.so", "server/_hopper.so"});
  EXPECT_THAT(answers("61", 0),
              ElementsAre(Pair("framework", "partial by nvidia-cusparselt"),
                          Pair("nvidia-cusparselt", "unsupported"), Pair("server", "partial")));
  run({"check", "--env=env", "--arch=61", "--strict"}, 1);
}

TEST_F(PythonEnvironment, WhatCannotBeReadOrLoweredDoesNotPass) {
  write_library("site/clusters.so", {fatbin({"ptx90"}, {.last = "barrier.cluster.arrive;"})});
  describe("clusters", {"clusters.so"});
  add("cut", "_c.so", {"80"});
  tool.write("site/cut/other.so", base::read_file(tool.path("site/cut/_c.so")).substr(0, 9000));
  describe("cut", {"cut/_c.so", "cut/other.so"});
  EXPECT_THAT(answers("80", 1),
              ElementsAre(Pair("clusters", "unsupported"), Pair("cut", "unsupported")));
}

TEST_F(PythonEnvironment, CondasPackagesAndEditableInstallsCount) {
  write_library("env/lib/libserver.so", {fatbin({"90"})});
  tool.write("env/conda-meta/server-2-0.json",
             R"({"name": "server", "version": "2", "files": ["lib/libserver.so"], "depends": []})");
  write_library("my project/mine/_c.so", {fatbin({"80"})});
  write_library("my project/build/_c.so", {fatbin({"90"})});
  describe("mine", {"__editable__.mine.pth"});
  tool.write("site/mine-1.0.dist-info/direct_url.json",
             base::format(R"({{"dir_info": {{"editable": true}}, "url": "file://{}"}})",
                          tool.path("my%20project")));
  EXPECT_THAT(answers("80", 1), ElementsAre(Pair("mine", "native"), Pair("server", "unsupported")));
}

TEST_F(PythonEnvironment, WarmingBuildsWhatTheHooksWould) {
  add("newer", "_c.so", {"ptx90"});
  add("stuck", "_c.so", {"90"});
  add("fine", "_c.so", {"86"});
  EXPECT_THAT(counts(run({"warm", "--env=env", "--arch=86"})), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(column(run({"check", "site/newer/_c.so", "--arch=86"}), "cached"),
              ElementsAre("true"));
}

TEST_F(PythonEnvironment, ThisMachinesGpuAndDriverAreTheDefault) {
  write_library("site/new.so", {fatbin({"90"})});
  describe("new", {"new.so"});
  tool.environment["LD_LIBRARY_PATH"] = build_path("lib/fake_driver");
  tool.environment["ANYSM_FAKE_DRIVER"] = "driver=12020;gpu=61 GeForce GTX 1080";
  EXPECT_THAT(tool.run({"check", "--env=env"}).out,
              AllOf(HasSubstr("install one for CUDA 12"), HasSubstr("GeForce GTX 1080 (sm_61")));
  EXPECT_EQ(run({"doctor"})["gpus"][0]["builds_for"], "CUDA 12 or older");
}

TEST_F(PythonEnvironment, WhatIsNoPythonIsAnError) {
  for (const char* wrong : {"absent/python", "/bin/true", "/bin/false", "site"})
    EXPECT_THAT(
        run({"check", "--env", wrong, "--arch=80"}, 1)["error"]["message"].get<std::string>(),
        HasSubstr("name an interpreter"));
  run({"check", "--env=env", "site", "--arch=80"}, 2);
}

}  // namespace
}  // namespace anysm::test
