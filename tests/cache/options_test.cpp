#include "support/cache_fixture.hpp"
#include "support/paths.hpp"
#include "support/scoped_env.hpp"

namespace anysm::cache {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using CacheOptions = test::CacheFixture;

TEST(Sizes, AreTakenAsPeopleWriteThem) {
  EXPECT_EQ(parse_size("0"), 0U);
  EXPECT_EQ(parse_size("4096"), 4096U);
  EXPECT_EQ(parse_size("500M"), 500U << 20);
  EXPECT_EQ(parse_size(" 1.5 GiB "), 3U << 29);
  EXPECT_EQ(parse_size("2kb"), 2048U);
  EXPECT_EQ(parse_size("1Ti"), uint64_t{1} << 40);
  for (const char* bad :
       {"", "G", "-1G", "1,5G", "1.5", "5X", "1GG", "inf", "nan", "9999999999T"}) {
    EXPECT_EQ(parse_size(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(3U << 29), "1.5 GiB");
}

#ifdef __linux__
TEST_F(CacheOptions, TheFolderFollowsTheVariables) {
  const auto folder_with = [](const char* named, const char* xdg, const char* home) {
    const test::ScopedEnv first("ANYSM_CACHE_DIR", named);
    const test::ScopedEnv second("XDG_CACHE_HOME", xdg);
    const test::ScopedEnv third("HOME", home);
    return Options::from_environment().writable_folder();
  };
  EXPECT_EQ(folder_with("/named", "/xdg", "/home"), "/named");
  EXPECT_EQ(folder_with("none", "/xdg", "/home"), "");
  EXPECT_EQ(folder_with("", "/xdg", "/home"), "/xdg/anysm");
  EXPECT_EQ(folder_with("", "relative", "/home"), "/home/.cache/anysm");
  EXPECT_EQ(folder_with("", "", ""), "");
}
#endif

TEST_F(CacheOptions, ValuesAreReadAndABadOneIsAWarning) {
  const test::ScopedEnv size("ANYSM_CACHE_MAX_SIZE", "lots");
  const test::ScopedEnv read_only("ANYSM_CACHE_READ_ONLY", test::path_list({"/a", "", "/b c", ""}));
  const test::ScopedEnv write("ANYSM_REMOTE_WRITE", "Yes");
  const test::ScopedEnv timeout("ANYSM_REMOTE_TIMEOUT", "0.25");
  const test::ScopedEnv token("ANYSM_REMOTE_TOKEN", "abc\n");
  options = Options::from_environment();
  EXPECT_EQ(options.max_size, Options().max_size);
  EXPECT_THAT(options.read_only, ElementsAre("/a", "/b c"));
  EXPECT_TRUE(options.remote.write);
  EXPECT_EQ(options.remote.timeout.count(), 250);
  EXPECT_EQ(options.remote.token, "abc");
  open_cache();
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("ANYSM_CACHE_MAX_SIZE=lots")));
}

}  // namespace
}  // namespace anysm::cache
