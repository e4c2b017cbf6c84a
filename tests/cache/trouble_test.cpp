#include <sys/resource.h>

#include <filesystem>

#include "base/path.hpp"
#include "cache/disk.hpp"
#include "cache/faults.hpp"
#include "support/cache_fixture.hpp"
#include "support/child.hpp"

namespace anysm::cache {
namespace {

using test::numbered_key;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Trouble : public test::CacheFixture {
 protected:
  // All that a runtime does, for two keys. Gives how many were stored.
  int build_two() {
    Cache cache = open_cache();
    int stored = 0;
    for (const int number : {100, 101}) {
      has(cache, number);
      const Lock lock = cache.lock(numbered_key(number));
      EXPECT_NE(lock, nullptr);
      cache.explain_miss({"blur.cu", "sm_86"}, numbered_key(number));
      stored += put(cache, number).local ? 1 : 0;
    }
    return stored;
  }
  void use_default_folder() {
    options.folder.reset();
    options.default_folder = folder;
  }
};

TEST_F(Trouble, AFullDiskIsOneWarningAndOldEntriesStillServe) {
  fill(1);
  const test::Faults full("write", ENOSPC);
  EXPECT_EQ(build_two(), 0);
  Cache cache = open_cache();
  EXPECT_TRUE(has(cache, 0));
  EXPECT_THAT(warnings, ElementsAre(testing::AllOf(HasSubstr("No space left"), HasSubstr("fix:"))));
  EXPECT_TRUE(work_files(folder).empty());
}

TEST_F(Trouble, OnAFullDiskPrecompiledHeadersMakeRoom) {
  const std::string header = path_in(folder, Kind::header, std::string(32, 'a'));
  base::make_folders(base::parent_path(header));
  base::write_file(header, "large");
  const test::Faults full(
      [&](std::string_view call) { return call == "write" && base::is_file(header) ? ENOSPC : 0; });
  EXPECT_EQ(build_two(), 2);
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(Trouble, AQuotaThatShowsOnlyAtClosePublishesNothing) {
  const test::Faults quota("close", -EDQUOT);
  EXPECT_EQ(build_two(), 0);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("quota")));
  EXPECT_TRUE(stored_files(folder).empty());
}

TEST_F(Trouble, AFileSizeLimitDoesNotKillTheProcess) {
  test::Child limited([&] {
    const rlimit limit{500, 500};
    return setrlimit(RLIMIT_FSIZE, &limit) == 0 && build_two() == 0 && warnings.size() == 1 ? 0 : 1;
  });
  EXPECT_EQ(limited.wait(), 0);
}

TEST_F(Trouble, AReadOnlyHome) {
  use_default_folder();
  chmod(scratch.path().c_str(), 0555);
  test::Child user([&] {
    if (!test::leave_root() || build_two() != 0 || warnings.size() != 1) return 1;
    return warnings[0].find("ANYSM_CACHE_DIR") != std::string::npos ? 0 : 2;
  });
  EXPECT_EQ(user.wait(), 0);
  chmod(scratch.path().c_str(), 0700);
}

TEST_F(Trouble, NoHome) {
  options.folder.reset();
  EXPECT_EQ(build_two(), 0);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("HOME")));
}

TEST_F(Trouble, AFileWhereTheFolderShouldBe) {
  base::write_file(folder, "mine");
  EXPECT_EQ(build_two(), 0);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr(folder)));
  EXPECT_EQ(base::read_file(folder), "mine");
}

TEST_F(Trouble, TheFolderIsDeletedWhileInUse) {
  Cache cache = open_cache();
  const Lock lock = cache.lock(numbered_key(0));
  std::filesystem::remove_all(folder);
  EXPECT_TRUE(put(cache, 0).local);
  EXPECT_TRUE(has(cache, 0));
}

TEST_F(Trouble, PassingErrorsOfARenameAreTriedAgain) {
  // A negative one is NFS repeating a rename that had worked.
  for (const int error : {ESTALE, EBUSY, ENOENT, -ENOENT}) {
    std::filesystem::remove_all(folder);
    const test::Faults twice("rename", error, 2);
    EXPECT_EQ(build_two(), 2) << error;
    EXPECT_TRUE(work_files(folder).empty());
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Trouble, AStaleHandleIsOpenedAgain) {
  fill(1);
  Cache cache = open_cache();
  for (const char* call : {"open", "fstat", "read"}) {
    const test::Faults once(call, ESTALE, 1);
    EXPECT_TRUE(has(cache, 0)) << call;
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Trouble, EachCallFailingInTurnHarmsNothing) {
  options.max_size = 8 << 10;
  options.lock_patience = std::chrono::milliseconds(20);
  const size_t descriptors = base::list_folder("/proc/self/fd").size();
  for (const int error : {ESTALE, EBUSY, ENOENT, EIO, EINTR}) {
    bool reached = true;
    for (int step = 0; reached; ++step) {
      std::filesystem::remove_all(folder);
      {
        int left = step;
        const test::Faults once([&](std::string_view call) {
          return left-- != 0 ? 0 : call == "close" ? -error : error;
        });
        EXPECT_GE(build_two(), 1) << error << " at " << step;
        reached = left < 0;
      }
      ASSERT_EQ(build_two(), 2) << error << " at " << step;
    }
  }
  EXPECT_EQ(base::list_folder("/proc/self/fd").size(), descriptors);
}

TEST_F(Trouble, ADefaultFolderThatOthersCanWriteToIsNotUsed) {
  fill(1);
  for (const mode_t mode : {0777, 0770, 01777}) {
    chmod(folder.c_str(), mode);
    options.folder = folder;
    Cache named = open_cache();
    EXPECT_TRUE(has(named, 0));
    use_default_folder();
    Cache by_default = open_cache();
    EXPECT_FALSE(has(by_default, 0));
    EXPECT_EQ(build_two(), 0);
  }
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("another user can write")));
}

TEST_F(Trouble, NorIsSuchAFileInAPrivateFolder) {
  use_default_folder();
  fill(2);
  chmod(entry_path(0).c_str(), 0666);
  Cache cache = open_cache();
  EXPECT_FALSE(has(cache, 0));
  EXPECT_TRUE(has(cache, 1));
  put(cache, 0);
  EXPECT_TRUE(has(cache, 0));
}

TEST_F(Trouble, NorIsWhatAnotherUserOwns) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a file away";
  use_default_folder();
  for (const std::string& path : {entry_path(0), folder}) {
    fill(1);
    ASSERT_EQ(chown(path.c_str(), test::kNobody, test::kNobody), 0);
    Cache cache = open_cache();
    EXPECT_FALSE(has(cache, 0)) << path;
  }
}

}  // namespace
}  // namespace anysm::cache
