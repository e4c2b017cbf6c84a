#include <filesystem>

#include "cache/disk.hpp"
#include "cache/faults.hpp"
#include "cache/upkeep.hpp"
#include "support/cache_fixture.hpp"
#include "support/child.hpp"

namespace anysm::cache {
namespace {

using test::numbered_entry;
using test::numbered_key;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Lookup : public test::CacheFixture {
 protected:
  // Moves what is in the cache to a read-only folder.
  std::string make_read_only() {
    options.read_only = {scratch.path() + "/moved elsewhere"};
    std::filesystem::rename(folder, options.read_only[0]);
    return options.read_only[0];
  }
};

TEST_F(Lookup, AnotherCacheFindsWhatWasPut) {
  fill(2);
  Cache cache = open_cache();
  EXPECT_TRUE(has(cache, 0));
  EXPECT_EQ(cache.get(numbered_key(1)).value().origin, Origin::local);
  EXPECT_FALSE(has(cache, 2));
  cache.drop(numbered_key(0));
  EXPECT_FALSE(has(cache, 0));
  EXPECT_THAT(warnings, IsEmpty());
}

#ifdef __linux__
TEST_F(Lookup, EverythingIsPrivateWhateverTheUmask) {
  const mode_t before = umask(0);
  fill(1);
  umask(before);
  EXPECT_EQ(test::permissions_of(folder), 0700U);
  for (const auto& item : std::filesystem::recursive_directory_iterator(folder)) {
    EXPECT_EQ(test::permissions_of(item.path()) & 077, 0U) << item.path();
  }
}

TEST_F(Lookup, AHitIsFourCallsAndMakingTheCacheNone) {
  fill(300);
  test::Faults seen;
  Cache cache = open_cache();
  EXPECT_THAT(seen.calls, IsEmpty());
  EXPECT_TRUE(has(cache, 7));
  EXPECT_THAT(seen.calls, ElementsAre("open", "fstat", "read", "close"));
  test::backdate(entry_path(7), std::chrono::hours(1));
  seen.calls.clear();
  EXPECT_TRUE(has(cache, 7));
  EXPECT_THAT(seen.calls, ElementsAre("open", "fstat", "read", "futimens", "close"));
}

TEST_F(Lookup, APutDoesNotReadTheWholeCache) {
  fill(300);
  Cache cache = open_cache();
  const test::Faults seen;
  put(cache, 300);
  EXPECT_LT(seen.calls.size(), 30U);
}
#endif

TEST_F(Lookup, KeysAreTriedInOrderAndReadOnlyFoldersFirst) {
  fill(2);
  make_read_only();
  fill(3);
  const std::vector<Key> keys{numbered_key(9), numbered_key(2), numbered_key(1), numbered_key(0)};
  std::vector<std::string> offered;
  const auto hit = open_cache().get(keys, [&](const Hit& candidate) {
    offered.push_back(base::format("{} {}", candidate.key_index, origin_name(candidate.origin)));
    return offered.size() == 3;
  });
  EXPECT_THAT(offered, ElementsAre("1 local", "2 read-only", "2 local"));
  EXPECT_EQ(hit.value().entry, numbered_entry(1));
}

TEST_F(Lookup, AReadOnlyFolderIsNeverChanged) {
  fill(2);
  test::backdate(entry_path(0), std::chrono::hours(1));
  test::overwrite(entry_path(1), "damaged");
  const std::string moved = make_read_only();
  const std::vector<OwnFile> before = stored_files(moved);
  Cache cache = open_cache();
  cache.drop(numbered_key(0));
  EXPECT_TRUE(has(cache, 0));
  EXPECT_FALSE(has(cache, 1));
  put(cache, 1);
  EXPECT_TRUE(has(cache, 1));
  for (const OwnFile& file : before) EXPECT_EQ(base::file_info(file.path), file.info);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr(moved)));
}

TEST_F(Lookup, AMistypedReadOnlyFolderIsOneWarning) {
  options.read_only = {scratch.path() + "/absent"};
  Cache cache = open_cache();
  EXPECT_FALSE(has(cache, 0) || has(cache, 1));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("ANYSM_CACHE_READ_ONLY")));
}

#ifdef __linux__
TEST_F(Lookup, AnotherUserReadsAFolderOnceItIsShared) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can become another user";
  fill(1);
  chmod(scratch.path().c_str(), 0755);
  const auto as_another_user = [&](bool expect_hit) {
    return test::Child([&] {
             if (!test::leave_root()) return 2;
             Cache cache = open_cache();
             if (has(cache, 0) != expect_hit) return 1;
             const bool advised = whole_log.find("anysm cache share") != std::string::npos;
             return advised != expect_hit ? 0 : 3;
           })
        .wait();
  };
  EXPECT_EQ(as_another_user(false), 0);
  EXPECT_EQ(share(folder), 1U);
  EXPECT_EQ(as_another_user(true), 0);  // as its writable folder, which it cannot write to
  make_read_only();
  options.folder = "none";
  EXPECT_EQ(as_another_user(true), 0);
}
#endif

TEST_F(Lookup, AMissIsExplainedByTheSubjectsLastKey) {
  Cache cache = open_cache();
  const Subject subject{"blur.cu", "sm_86"};
  EXPECT_THAT(cache.explain_miss(subject, numbered_key(1)), IsEmpty());
  put(cache, 1);
  put(cache, 2);
  EXPECT_THAT(open_cache().explain_miss(subject, numbered_key(3)), ElementsAre("n: 2 -> 3"));
  EXPECT_THAT(cache.explain_miss({"blur.cu", "sm_90"}, numbered_key(3)), IsEmpty());
  EXPECT_EQ(stats(folder).entries, 2U);
}

#ifdef __linux__
TEST_F(Lookup, NoFolderOnPurposeIsSilent) {
  options.folder = "none";
  Cache cache = open_cache();
  const test::Faults seen;
  EXPECT_NE(cache.lock(numbered_key(0)), nullptr);
  EXPECT_FALSE(put(cache, 0).local);
  EXPECT_FALSE(has(cache, 0));
  EXPECT_THAT(seen.calls, IsEmpty());
  EXPECT_THAT(warnings, IsEmpty());
}
#endif

}  // namespace
}  // namespace anysm::cache
