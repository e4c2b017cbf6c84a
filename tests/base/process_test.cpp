#include "base/os/process.hpp"

#include <fcntl.h>

#include <sys/wait.h>
#include <csignal>
#include <thread>

#include "support/errors.hpp"

namespace anysm::base {
namespace {

TEST(Process, GetsItsArgumentsAsTheyAre) {
  const ProcessResult result = run_process({{"/bin/echo", "$HOME; `id` *"}});
  EXPECT_EQ(result.printed, "$HOME; `id` *\n");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(run_process({{"/bin/sh", "-c", "echo oh >&2; exit 3"}}).status, 3);
}

TEST(Process, ExchangesLargeFiles) {
  const std::string content(3 << 20, 'x');
  const ScratchFile input(content);
  const ScratchFile output;
  const ProcessResult result =
      run_process({{"/bin/sh", "-c", R"(tee "$2" < "$1")", "sh", input.path(), output.path()},
                   {&input, &output}});
  EXPECT_TRUE(result.printed == content);
  EXPECT_TRUE(output.read() == content);
}

TEST(Process, IsKilledWhenItsTimeIsUpOrItIsCancelled) {
  const std::atomic<bool> cancelled = true;
  for (const Limit limit : {Limit{0.05}, Limit{0, &cancelled}}) {
    const ProcessResult result = run_process({{"/bin/sleep", "1000"}, {}, limit});
    EXPECT_TRUE(result.stopped);
    EXPECT_EQ(result.status, -9);
  }
}

TEST(Process, IsNotSeenByTheHostsWaitAndKeepsItsStatus) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  Process sleeper({{"/bin/sleep", "1000"}});
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
  EXPECT_EQ(run_process({{"/bin/sh", "-c", "exit 3"}}).status, 3);
  std::signal(SIGCHLD, before);
  EXPECT_EQ(sleeper.end(), -SIGKILL);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG | __WALL), -1);
}

TEST(Process, OutlivesTheThreadThatStartedIt) {
  std::optional<Process> process;
  std::thread([&] { process.emplace(Command{{"/bin/sh", "-c", "sleep 0.1; exit 3"}}); }).join();
  EXPECT_TRUE(process->wait(Deadline(Limit{})));
  EXPECT_EQ(process->end(), 3);
}

TEST(Process, HasNoDescriptorOrSignalSettingOfTheHost) {
  const Descriptor inheritable(open("/dev/zero", O_RDONLY));
  const auto before = std::signal(SIGTERM, SIG_IGN);
  const std::string files = run_process({{"/bin/ls", "-l", "/proc/self/fd/"}}).printed;
  const std::string signals = run_process({{"/bin/grep", "^Sig[BI]", "/proc/self/status"}}).printed;
  std::signal(SIGTERM, before);
  EXPECT_THAT(files, testing::AllOf(testing::HasSubstr("0 -> /dev/null"),
                                    testing::Not(testing::HasSubstr("/dev/zero"))));
  // The C library keeps signals 32 and 33 to itself.
  EXPECT_THAT(signals, testing::MatchesRegex("SigBlk:.0{16}\nSigIgn:.0{7}[01][08]0{7}\n"));
}

}  // namespace
}  // namespace anysm::base
