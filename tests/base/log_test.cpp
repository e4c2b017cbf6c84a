#include "base/log.hpp"

#include "support/errors.hpp"
#include "support/scoped_env.hpp"

namespace anysm::base {
namespace {

std::string printed_at(const std::optional<std::string>& level) {
  const test::ScopedEnv setting("ANYSM_LOG", level);
  testing::internal::CaptureStderr();
  Log log;
  log.info("a {} note");
  log.warn("careful");
  return testing::internal::GetCapturedStderr();
}

TEST(Log, PrintsWhatTheVariableAsksFor) {
  EXPECT_EQ(printed_at(std::nullopt), "anysm: warning: careful\n");
  EXPECT_EQ(printed_at(" INFO"), "anysm: info: a {} note\nanysm: warning: careful\n");
  EXPECT_EQ(printed_at("off"), "");
  EXPECT_THAT(printed_at("loud"), testing::HasSubstr("ANYSM_LOG=loud is not a level"));
}

TEST(Log, WarnsOnceAndLetsTheCallbackLog) {
  std::vector<std::string> messages;
  Log log(ANYSM_LOG_WARNING, [&](anysm_log_level, const std::string& message) {
    messages.push_back(message);
    log.warn_once("inner", "from the callback");
  });
  log.warn_once("topic", "first");
  log.warn_once("topic", "second");
  EXPECT_THAT(messages, testing::ElementsAre("first", "from the callback"));
}

TEST(Error, KeepsItsTextsWhenMovedFrom) {
  Error first(ANYSM_ERROR_IO, "cause");
  // NOLINTBEGIN(*-move-const-arg, *-use-after-move, *.Move, *-unnecessary-copy-initialization)
  const Error second = std::move(first);
  EXPECT_STREQ(first.what(), second.what());
  // NOLINTEND(*-move-const-arg, *-use-after-move, *.Move, *-unnecessary-copy-initialization)
}

TEST(Error, PutsTheFixOnALineOfItsOwn) {
  EXPECT_STREQ(Error(ANYSM_ERROR_IO, "cause", "cure").what(), "cause\n  fix: cure");
  EXPECT_STREQ(status_name(ANYSM_ERROR_NO_DRIVER), "no_driver");
}

}  // namespace
}  // namespace anysm::base
