#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/os/files.hpp"
#include "cuda/binary/cubin.hpp"
#include "support/paths.hpp"
#include "tools.hpp"

namespace anysm::cuda {
namespace {

class EachPtxas : public testing::TestWithParam<int> {
 protected:
  const Ptxas ptxas = real_ptxas(GetParam());
  const std::string ptx = base::read_file(test::case_path("sum_squares_sm61.ptx"));
};
INSTANTIATE_TEST_SUITE_P(Cuda, EachPtxas, testing::Values(11, 12, 13));

TEST_P(EachPtxas, AssemblesWholeOrRelocatable) {
  const Outcome whole = ptxas.assemble({ptx, "sum.ptx", {86}});
  const Cubin cubin = read_cubin(code_of(whole), "out");
  EXPECT_FALSE(cubin.relocatable);
  EXPECT_EQ(cubin.sm, arch::Sm{86});
  EXPECT_EQ(whole.log, "");
  ASSERT_EQ(whole.usage.size(), 1);
  EXPECT_EQ(whole.usage[0].registers, cubin.kernels.at(0).registers);
  EXPECT_TRUE(read_cubin(code_of(ptxas.assemble({ptx, "sum.ptx", {86}, true})), "out").relocatable);
}

TEST_P(EachPtxas, SaysWhyItFailed) {
  const auto assemble = [&](const std::string& text) {
    return ptxas.assemble({text, "my file.ptx", {80}});
  };
  EXPECT_TRUE(
      rejected_with(assemble(ptx_with("nonsense;")), Rejection::input, "my file.ptx, line 4"));
  EXPECT_TRUE(rejected_with(assemble(".version 19.9\n.target sm_50\n"), Rejection::isa, "19.9"));
  EXPECT_TRUE(rejected_with(assemble(".version 7.1\n.target sm_86\n.address_size 64\n"),
                            Rejection::target, ".target"));
  EXPECT_TRUE(rejected_with(ptxas.assemble({ptx, "in", {990}}), Rejection::sm, "sm_990"));
  EXPECT_TRUE(
      rejected_with(ptxas.assemble({ptx, "in", {80}, false, {"--a;b"}}), Rejection::option, "a;b"));
}

TEST_P(EachPtxas, SupportsWhatItAssemblesFor) {
  const std::string empty = ".version 6.0\n.target sm_35\n.address_size 64\n.entry k() { ret; }";
  for (const char* name : {"37", "50", "75", "88", "90a", "101", "110", "121f", "990"}) {
    const arch::Sm sm = arch::parse_sm(name);
    EXPECT_EQ(ptxas.supports(sm), ptxas.assemble({empty, "in", sm}).built()) << name;
  }
}

TEST(Ptxas, ReportsSpills) {
  NvrtcJob job = job_for(R"(extern "C" __global__ void k(volatile float* p) {
    float v[64];
    _Pragma("unroll") for (int i = 0; i < 64; ++i) v[i] = p[i];
    _Pragma("unroll") for (int i = 0; i < 64; ++i) p[i] = v[63 - i]; })");
  job.output = NvrtcOutput::ptx;
  const std::string ptx = code_of(real_nvrtc(12).compile(job));
  const Outcome outcome = real_ptxas(12).assemble({ptx, "in", {80}, false, {"-maxrregcount=32"}});
  const KernelUsage usage = outcome.usage.at(0);
  EXPECT_EQ(usage.registers, 32);
  EXPECT_GT(usage.spill_store_bytes, 100);
  EXPECT_GT(usage.spill_load_bytes, 100);
  EXPECT_EQ(usage.stack_bytes, read_cubin(outcome.code, "out").kernels.at(0).stack_bytes);
}

#ifdef __linux__
TEST(Ptxas, WorksInAHostWithNoStreamsThatIgnoresItsChildren) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto scenario = [] {
    std::signal(SIGCHLD, SIG_IGN);
    for (const int number : {0, 1, 2}) close(number);
    const Ptxas ptxas = real_ptxas(12);
    const bool good = ptxas.assemble({ptx_with(".entry k() { ret; }"), "in", {80}}).built();
    const Outcome bad = ptxas.assemble({ptx_with("nonsense;"), "in", {80}});
    std::exit(good && rejected_with(bad, Rejection::input, "line 4") ? 0 : 1);
  };
  EXPECT_EXIT(scenario(), testing::ExitedWithCode(0), "");
}

TEST(Ptxas, CopesWithAProgramThatMisbehaves) {
  const base::TempFolder folder;
  const Tool tool{ToolKind::ptxas, folder.path() + "/ptxas", "script", {12, 9}};
  const auto run = [&](const std::string& script, double time_limit = 0) {
    base::write_file(tool.path, "#!/bin/sh\n" + script);
    chmod(tool.path.c_str(), 0700);
    code_of(Ptxas(tool, compilers()).assemble({"", "in", {80}, false, {}, {time_limit}}));
  };
  const auto fails = [&](const char* script, anysm_status code, const char* phrase) {
    return test::fails_with([&] { run(script); }, code, {"ptxas 12.9", phrase});
  };
  EXPECT_TRUE(test::fails_with([&] { code_of(Ptxas(tool, compilers()).assemble({})); },
                               ANYSM_ERROR_NO_COMPILER, {tool.path}));
  EXPECT_TRUE(fails("kill -9 $$", ANYSM_ERROR_COMPILER_FAILED, "killed by signal 9"));
  EXPECT_TRUE(
      fails("echo 'ptxas error   : x'; kill -11 $$", ANYSM_ERROR_COMPILER_FAILED, "crashed"));
  EXPECT_TRUE(fails("exit 0", ANYSM_ERROR_COMPILER_FAILED, "no result"));
  EXPECT_TRUE(fails("echo 'ptxas fatal   : Memory allocation failure'; exit 255",
                    ANYSM_ERROR_OUT_OF_MEMORY, "memory"));
  EXPECT_TRUE(test::fails_with([&] { run("exec sleep 100", 0.05); }, ANYSM_ERROR_TIMEOUT));
}
#endif

}  // namespace
}  // namespace anysm::cuda
