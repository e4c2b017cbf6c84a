#include <list>

#include "base/os/process.hpp"
#include "base/os/store_files.hpp"
#include "base/os/windows/spawn.hpp"
#include "support/cache_fixture.hpp"
#include "support/child.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace anysm::base {
namespace {

Command helper(std::vector<std::string> words, Limit limit = {}) {
  words.insert(words.begin(), test::build_path("bin/windows_helper.exe"));
  return {words, {}, limit};
}

TEST(Process, GetsItsArgumentsAsTheyAre) {
  const std::vector<std::string> words{"echo", "", "a b\\", R"(\"%PATH%" & *)", "大小"};
  const ProcessResult result = run_process(helper(words));
  EXPECT_EQ(result.printed, join(words, "|"));
  EXPECT_EQ(result.status, 3);
}

TEST(Process, IsKilledWhenItsTimeIsUp) {
  const ProcessResult result = run_process(helper({"sleep"}, {0.05}));
  EXPECT_TRUE(result.stopped);
  EXPECT_EQ(result.status, -9);
}

TEST(Process, TellsACrashFromAFileThatCannotRun) {
  EXPECT_TRUE(is_crash(-run_process(helper({"crash"})).status.value()));
  EXPECT_TRUE(
      test::fails_with([] { run_process({{"C:/absent.exe"}}); }, ANYSM_ERROR_IO, {"absent"}));
}

TEST(Process, EndsWithAHostThatIsKilled) {
  const TempFolder folder;
  const std::string beats = folder.path() + "/beats";
  {
    const test::Child host([&] {
      return test::execute(
          {helper({"start-beating", beats}).arguments, {}, folder.path(), "NUL", "NUL"});
    });
    ASSERT_TRUE(test::eventually([&] { return read_tally(beats) > 0; }));
  }
  EXPECT_TRUE(test::eventually([&] {
    const uint64_t before = read_tally(beats);
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    return read_tally(beats) == before;
  }));
}

TEST(ProgramFile, IsWrittenAgainIfItWasChanged) {
  const std::string path = ProgramFile("test", "the program").path();
  write_file(path, "another one");
  {
    const ProgramFile again("test", "the program");
    EXPECT_EQ(read_file(again.path()), "the program");
    EXPECT_TRUE(test::fails_with([&] { write_file(path, "while held"); }, ANYSM_ERROR_IO));
  }
  EXPECT_FALSE(remove_file(path));
}

class Locking : public test::CacheFixture {
 protected:
  uint64_t count(const std::string& name) const { return read_tally(scratch.path() + '/' + name); }
  bool locks_within(int polls, int number = 0) {
    return open_cache().lock(test::numbered_key(number), [&] { return polls-- == 0; }) != nullptr;
  }
};

TEST_F(Locking, SixteenColdProcessesBuildOnce) {
  std::list<Process> crowd;
  for (int i = 0; i < 16; ++i) crowd.emplace_back(helper({"build", scratch.path(), "16"}));
  for (Process& process : crowd) {
    process.wait(Deadline());
    EXPECT_EQ(process.end(), 0) << process.take_printed();
  }
  EXPECT_EQ(count("missed"), 16U);
  EXPECT_EQ(count("built"), 1U);
  EXPECT_EQ(count("warned"), 0U);
  EXPECT_THAT(list_folder(cache::work_folder(folder)), testing::ElementsAre("usage"));
}

TEST_F(Locking, AHolderBlocksOnlyItsKeyAndOnlyWhileItLives) {
  Process holder(helper({"build", scratch.path(), "2"}));
  ASSERT_TRUE(test::eventually([&] { return count("built") == 1; }));
  EXPECT_FALSE(locks_within(3));
  EXPECT_TRUE(locks_within(0, 1));
  holder.end();
  EXPECT_TRUE(locks_within(10));
}

TEST_F(Locking, ASilentHolderIsPassedOverAndALiveOneIsNot) {
  cache::Cache slow_heart = open_cache();
  cache::Lock silent = slow_heart.lock(test::numbered_key(0));
  options.lock_patience = std::chrono::milliseconds(200);
  EXPECT_TRUE(locks_within(30));

  options.lock_patience = std::chrono::seconds(1);
  cache::Cache other = open_cache();
  const cache::Lock live = other.lock(test::numbered_key(0));
  silent.reset();
  EXPECT_FALSE(locks_within(60));
}

using Replacing = test::CacheFixture;

TEST_F(Replacing, ReadersSeeWholeEntriesOrNone) {
  std::atomic<int> hits = 0;
  std::list<test::Child> users;
  for (int user = 0; user < 4; ++user) {
    users.emplace_back([&, user] {
      cache::Cache cache = open_cache();
      for (int round = 0; round < 100; ++round) {
        if (user % 2 == 0) put(cache, 0, 100'000);
        hits += has(cache, 0, 100'000) ? 1 : 0;
      }
      return 0;
    });
  }
  for (test::Child& user : users) EXPECT_EQ(user.wait(), 0);
  EXPECT_GT(hits, 100);
  EXPECT_THAT(warnings, testing::IsEmpty());
}

}  // namespace
}  // namespace anysm::base
