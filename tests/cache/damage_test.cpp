#include "cache/disk.hpp"
#include "cache/sealed.hpp"
#include "support/cache_fixture.hpp"

namespace anysm::cache {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Damage : public test::CacheFixture {
 protected:
  static constexpr size_t kSize = 100;
  Damage() {
    fill(2, kSize);
    sound = base::read_file(entry_path(0));
  }
  bool serves(std::string_view bytes) {
    test::overwrite(entry_path(0), bytes);
    return cache.get(test::numbered_key(0)).has_value();
  }
  void expect_rebuilt() {
    EXPECT_TRUE(put(cache, 0, kSize).local);
    EXPECT_TRUE(has(cache, 0, kSize));
  }

  Cache cache = open_cache();
  std::string sound;
};

TEST_F(Damage, CutOffAtEveryLengthOrGrown) {
  ASSERT_TRUE(serves(sound));
  for (size_t size = 0; size < sound.size(); ++size) {
    EXPECT_FALSE(serves(sound.substr(0, size))) << size;
  }
  EXPECT_FALSE(serves(sound + '\0'));
  EXPECT_FALSE(serves(sound + sound));
  expect_rebuilt();
  EXPECT_EQ(warnings.size(), 1U);
}

TEST_F(Damage, EveryBitFlipped) {
  for (size_t bit = 0; bit < sound.size() * 8; ++bit) {
    std::string bytes = sound;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_FALSE(serves(bytes)) << bit;
  }
  expect_rebuilt();
}

TEST_F(Damage, ZeroedAsAfterAPowerCut) {
  EXPECT_FALSE(serves(std::string(sound.size(), '\0')));
  EXPECT_FALSE(base::is_file(entry_path(0)));
  expect_rebuilt();
}

TEST_F(Damage, SwappedWithAnotherEntry) {
  EXPECT_FALSE(serves(base::read_file(entry_path(1))));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("another key")));
  expect_rebuilt();
}

TEST_F(Damage, AFutureVersionIsAQuietMiss) {
  EXPECT_FALSE(serves(seal({"anysm-e\n", 2}, unseal({"anysm-e\n", 1}, sound))));
  EXPECT_TRUE(base::is_file(entry_path(0)));
  EXPECT_THAT(warnings, ElementsAre());
  expect_rebuilt();
}

TEST_F(Damage, ASoundChecksumOverABrokenBody) {
  const std::string body(unseal({"anysm-e\n", 1}, sound));
  for (size_t size = 0; size < body.size(); ++size) {
    EXPECT_FALSE(serves(seal({"anysm-e\n", 1}, body.substr(0, size)))) << size;
  }
  EXPECT_FALSE(serves(seal({"anysm-e\n", 1}, body + 'x')));
}

#ifdef __linux__
TEST_F(Damage, APipeInItsPlaceBlocksNobody) {
  unlink(entry_path(0).c_str());
  ASSERT_EQ(mkfifo(entry_path(0).c_str(), 0600), 0);
  EXPECT_FALSE(has(cache, 0));
  expect_rebuilt();
}
#endif

TEST_F(Damage, AHugeFileIsNotRead) {
  ASSERT_EQ(truncate(entry_path(0).c_str(), kMaxEntrySize + 1), 0);
  EXPECT_FALSE(has(cache, 0));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("too large")));
  expect_rebuilt();
}

TEST_F(Damage, ADamagedLastKeyOnlyLosesTheExplanation) {
  for (const OwnFile& file : stored_files(folder)) {
    if (file.kind == Kind::last_key) test::overwrite(file.path, "junk");
  }
  EXPECT_THAT(cache.explain_miss({"blur.cu", "sm_86"}, test::numbered_key(5)), ElementsAre());
  EXPECT_TRUE(has(cache, 0, kSize));
  EXPECT_THAT(warnings, ElementsAre());
}

}  // namespace
}  // namespace anysm::cache
