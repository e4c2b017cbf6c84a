#include "cache/upkeep.hpp"

#include <list>

#include "base/path.hpp"
#include "cache/disk.hpp"
#include "cache/faults.hpp"
#include "support/cache_fixture.hpp"
#include "support/child.hpp"
#include "support/errors.hpp"

namespace anysm::cache {
namespace {

constexpr uint64_t kPage = 4096;

class Upkeep : public test::CacheFixture {
 protected:
  // Entry 0 was used `count` hours ago, and each later one an hour after.
  void fill_over_time(int count) {
    fill(count);
    for (int i = 0; i < count; ++i) test::backdate(entry_path(i), std::chrono::hours(count - i));
  }
  std::vector<int> kept(int count) const {
    std::vector<int> numbers;
    for (int i = 0; i < count; ++i) {
      if (base::is_file(entry_path(i))) numbers.push_back(i);
    }
    return numbers;
  }
};

TEST_F(Upkeep, TheLeastRecentlyUsedGoFirst) {
  options.max_size = 10 * kPage;  // nine entries and their subject's last key
  fill_over_time(9);
  Cache cache = open_cache();
  EXPECT_TRUE(has(cache, 0));
  put(cache, 9);
  EXPECT_THAT(kept(10), testing::ElementsAre(0, 3, 4, 5, 6, 7, 8, 9));
}

#ifdef __linux__
TEST_F(Upkeep, TheCapHoldsAfterEveryPutAndTheFolderIsRarelyRead) {
  options.max_size = 100 * kPage;
  Cache cache = open_cache();
  int readings = 0;
  for (int number = 0; number < 300; ++number) {
    {
      const test::Faults seen;
      put(cache, number);
      readings += seen.calls.size() > 100 ? 1 : 0;
    }
    ASSERT_LE(stats(folder).space, options.max_size);
    ASSERT_TRUE(has(cache, number));
  }
  EXPECT_THAT(readings, testing::AllOf(testing::Gt(10), testing::Lt(25)));
}
#endif

TEST_F(Upkeep, TheCapHoldsWithManyWriters) {
  options.max_size = 50 * kPage;
  std::list<test::Child> writers;
  for (int writer = 0; writer < 8; ++writer) {
    writers.emplace_back([&] {
      Cache cache = open_cache();
      for (int number = 0; number < 50; ++number) put(cache, writer * 50 + number);
      return static_cast<int>(warnings.size());
    });
  }
  for (test::Child& writer : writers) EXPECT_EQ(writer.wait(), 0);
  EXPECT_LE(stats(folder).space, options.max_size + 8 * kPage);
}

TEST_F(Upkeep, ALostCountIsMadeAgain) {
  fill_over_time(30);
  unlink(tally_path(folder).c_str());
  options.max_size = 10 * kPage;
  fill(1);
  EXPECT_LE(stats(folder).space, options.max_size);
}

TEST_F(Upkeep, AnEntryAsLargeAsTheCapStaysAndALargerOneEvictsNothing) {
  options.max_size = 10 * kPage;
  Cache cache = open_cache();
  const size_t fitting = options.max_size - 200;
  EXPECT_TRUE(put(cache, 0, fitting).local);
  EXPECT_FALSE(put(cache, 1, options.max_size).local);
  EXPECT_TRUE(has(cache, 0, fitting));
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("ANYSM_CACHE_MAX_SIZE")));
}

TEST_F(Upkeep, PruneGoesByAgeAndSize) {
  fill_over_time(10);
  EXPECT_EQ(prune(folder, UINT64_MAX).entries, 0U);
  EXPECT_EQ(prune(folder, UINT64_MAX, std::chrono::minutes(450)).entries, 3U);
  EXPECT_EQ(prune(folder, 3 * kPage).space, 5 * kPage);
  EXPECT_THAT(kept(10), testing::ElementsAre(8, 9));
}

#ifdef __linux__
TEST_F(Upkeep, OnlyOurOwnFilesAreDeletedOrSharedEvenInAHomeFolder) {
  const std::string hex(32, 'a');
  std::vector<std::string> theirs{"notes.txt",
                                  "aa/thesis.tex",
                                  "aa/" + hex,
                                  "aa/" + hex + ".anysm-entry.bak",
                                  "aa/short.anysm-entry",
                                  "bb/" + hex + ".anysm-entry",
                                  hex + ".anysm-entry",
                                  "other/aa/" + hex + ".anysm-entry",
                                  "aa/" + hex + ".anysm-last/inside",
                                  "anysm-work/plan.txt"};
  for (std::string& path : theirs) {
    path = base::join_path(folder, path);
    base::make_folders(base::parent_path(path));
    test::overwrite(path, "theirs");
    test::backdate(path, std::chrono::hours(9999));
  }
  ASSERT_EQ(symlink(theirs[0].c_str(), path_in(folder, Kind::entry, hex).c_str()), 0);
  fill(3);
  EXPECT_EQ(share(folder), 3U);
  EXPECT_EQ(prune(folder, 0, std::chrono::seconds(0)).entries, 3U);
  fill(4);
  EXPECT_EQ(clear(folder).entries, 4U);
  EXPECT_EQ(stats(folder).space, 0U);
  for (const std::string& path : theirs) {
    EXPECT_EQ(base::read_file(path), "theirs");
    EXPECT_EQ(test::permissions_of(path), 0600U);
  }
}
#endif

TEST_F(Upkeep, AMissingFolderIsEmptyAndIsNotMade) {
  EXPECT_EQ(stats(folder).entries + prune(folder, 0).entries + clear(folder).entries, 0U);
  EXPECT_FALSE(base::is_folder(folder));
}

#ifdef __linux__
TEST_F(Upkeep, WhatCannotBeDoneIsAnError) {
  fill(1);
  EXPECT_TRUE(test::fails_with([&] { stats(entry_path(0)); }, ANYSM_ERROR_IO, {"not a folder"}));
  const test::Faults read_only("unlink", EROFS);
  EXPECT_TRUE(test::fails_with([&] { clear(folder); }, ANYSM_ERROR_IO, {"cannot delete"}));
  EXPECT_TRUE(test::fails_with([&] { prune(folder, 0); }, ANYSM_ERROR_IO, {"cannot delete"}));
}
#endif

}  // namespace
}  // namespace anysm::cache
