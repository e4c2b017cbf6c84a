#include <sys/resource.h>

#include <atomic>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <future>
#include <thread>

#include "base/os/files.hpp"
#include "base/os/process.hpp"
#include "base/strings.hpp"
#include "cuda/tools/failures.hpp"
#include "fake_driver/control.hpp"
#include "support/scoped_env.hpp"
#include "tools.hpp"

// The compilers must leave the host process as it was, also while they run.
namespace anysm::cuda {
namespace {

class Host : public testing::TestWithParam<int> {
 protected:
  // A library misbehaves most in its first compile, so these tests each take a fresh process.
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void use_compilers() {
    NvrtcJob job = job_for(kScaleSource);
    code_of(real_nvrtc(GetParam()).compile(job));
    if (GetParam() == 11) return;
    job.output = NvrtcOutput::ltoir;
    const std::string ir = code_of(real_nvrtc(GetParam()).compile(job));
    code_of(real_linker(GetParam()).link({{{LinkKind::ltoir, "ir", ir}}, job.sm, {}, {"scale"}}));
  }
};
INSTANTIATE_TEST_SUITE_P(Cuda, Host, testing::Values(11, 12, 13));

std::string process_settings() {
  std::string text;
  for (int number = 1; number < SIGRTMIN - 2; ++number) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    text +=
        base::format("{}/{} ", reinterpret_cast<uintptr_t>(action.sa_sigaction), action.sa_flags);
  }
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  return base::format("{}{}", text, stack.rlim_cur);
}

TEST_P(Host, KeepsItsSignalHandlersAndStackLimitAtEveryMoment) {
  const auto scenario = [] {
    struct sigaction action {};
    action.sa_sigaction = [](int, siginfo_t*, void*) {};
    action.sa_flags = SA_SIGINFO;
    for (const int number : {SIGINT, SIGTERM, SIGXFSZ}) sigaction(number, &action, nullptr);
    const std::string before = process_settings();
    auto work = std::async(std::launch::async, use_compilers);
    while (work.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
      if (process_settings() != before) std::_Exit(2);
    }
    work.get();
    std::exit(process_settings() == before ? 0 : 1);
  };
  EXPECT_EXIT(scenario(), testing::ExitedWithCode(0), "");
}

// Makes the locale "comma" in `folder`, from definitions of its own: systems may have none.
void make_comma_locale(const std::string& folder) {
  std::string characters = "<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n";
  for (int code = 0; code < 128; ++code) {
    const std::string hex = base::to_hex(std::string(1, static_cast<char>(code)));
    characters += base::format("<U00{}> /x{}\n", hex, hex);
  }
  base::write_file(folder + "/characters", characters + "END CHARMAP\n");
  base::write_file(
      folder + "/rules",
      "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
  base::run_process({{"/usr/bin/localedef", "-c", "-f", folder + "/characters", "-i",
                      folder + "/rules", folder + "/comma"}});
}

TEST_P(Host, GetsTheSameCodeInACommaLocaleAndKeepsIt) {
  const NvrtcJob job = job_for(R"(extern "C" __global__ void k(float* f, double* d) {
    *f *= 1.5f; *d += 2.25e-3; asm("mul.f32 %0, %0, 0.75;" : "+f"(*f)); })");
  const std::string ptx =
      ptx_with(R"(.visible .global .f32 half = 0.5; .visible .entry k() { ret; })");
  const auto build = [&] {
    std::string code = code_of(real_nvrtc(GetParam()).compile(job)) +
                       code_of(real_ptxas(GetParam()).assemble({ptx, "in", {80}}));
    if (GetParam() == 11) return code;
    return code + code_of(real_linker(GetParam()).link({{{LinkKind::ptx, "in", ptx}}, {80}}));
  };
  const std::string plain = build();

  const base::TempFolder folder;
  make_comma_locale(folder.path());
  const test::ScopedEnv path("LOCPATH", folder.path());
  const test::ScopedEnv numeric("LC_NUMERIC", "comma");
  ASSERT_NE(std::setlocale(LC_NUMERIC, "comma"), nullptr);
  const std::string with_commas = build();
  EXPECT_STREQ(std::localeconv()->decimal_point, ",");
  std::setlocale(LC_NUMERIC, "C");
  EXPECT_TRUE(with_commas == plain);
}

TEST_P(Host, NeverHasItsDriverStarted) {
  const auto scenario = [] {
    use_compilers();
    std::exit(fake::calls());
  };
  EXPECT_EXIT(scenario(), testing::ExitedWithCode(0), "");
}

TEST_P(Host, ExitsCleanlyWhileOtherThreadsCompile) {
  const auto scenario = [](int delay_ms) {
    for (int i = 0; i < 2; ++i) {
      std::thread([major = GetParam()] {
        try {
          for (;;) code_of(real_nvrtc(major).compile(job_for(kScaleSource)));
        } catch (const base::Error& error) {
          if (error.code() != ANYSM_ERROR_CANCELLED) std::abort();
        }
      }).detach();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(delay_ms));
    std::exit(7);
  };
  for (const int delay_ms : {10, 20, 30, 50, 90, 200}) {
    EXPECT_EXIT(scenario(delay_ms), testing::ExitedWithCode(7), "^$") << delay_ms;
  }
}

TEST_P(Host, DoesNotBlameTheCompilerForAStartRefusedAtExit) {
  const Tool tool = real_tool(ToolKind::nvrtc, GetParam());
  EXPECT_EQ(start_failure(tool, {ANYSM_ERROR_CANCELLED, "the process is exiting"}).code(),
            ANYSM_ERROR_CANCELLED);
  EXPECT_EQ(start_failure(tool, {ANYSM_ERROR_IO, "it is gone"}).code(), ANYSM_ERROR_NO_COMPILER);
}

}  // namespace
}  // namespace anysm::cuda
