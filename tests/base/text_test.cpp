#include "base/text.hpp"

#include "base/path.hpp"
#include "base/strings.hpp"
#include "support/errors.hpp"

namespace anysm::base {
namespace {

using namespace std::string_literals;

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(CleanText, GivesTheSameTextHoweverItWasSaved) {
  const std::string clean = "one\n\n// \u00e9\u20ac\U0001f600\n";
  for (const std::string& saved : {clean, "\xef\xbb\xbf" + clean, clean + "\0\0"s, clean + "\x1a",
                                   "one\r\n\r// \u00e9\u20ac\U0001f600\r\r\n"s}) {
    EXPECT_EQ(clean_text(saved, "a"), clean);
  }
  const std::u16string wide = u"one\r\n\r\n// \u00e9\u20ac\U0001f600\r\n";
  for (const bool big_endian : {false, true}) {
    EXPECT_TRUE(test::fails_with([&] { clean_text(as_utf16(wide, big_endian), "a"); },
                                 ANYSM_ERROR_BAD_INPUT,
                                 {"UTF-16 with no byte order mark", "UTF-8"}));
    EXPECT_EQ(clean_text(as_utf16(u"\ufeff" + wide, big_endian), "a"), clean);
  }
  EXPECT_EQ(clean_text("", "a"), "");
  EXPECT_EQ(clean_text("end\r", "a"), "end\n");
}

TEST(CleanText, RefusesBinaryFiles) {
  EXPECT_TRUE(test::fails_with([] { clean_text("ab\0cd"s, "a.ptx"); }, ANYSM_ERROR_BAD_INPUT,
                               {"'a.ptx'", "byte 2"}));
}

TEST(Strings, JoinSplitAndTrim) {
  EXPECT_EQ(format("sm_{}a{}", 90, -1), "sm_90a-1");
  EXPECT_EQ(join(split(";a,,b;", ",;"), "+"), "a+b");
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
  EXPECT_EQ(trim("  "), "");
  EXPECT_EQ(to_lower("SM_\xc4"), "sm_\xc4");
  EXPECT_EQ(indent("a\nb\n", "> "), "> a\n> b");
  EXPECT_EQ(format("{:.2f}", 2.0 / 3), "0.67");
}

TEST(Strings, NumbersAreWholeAndInRange) {
  EXPECT_EQ(parse_unsigned("18446744073709551615"), UINT64_MAX);
  for (const char* text : {"18446744073709551616", "", "-1", "1 ", "1.0", "0x1"}) {
    EXPECT_EQ(parse_unsigned(text), std::nullopt) << text;
  }
}

TEST(Paths, AreTakenApartByText) {
  EXPECT_EQ(join_path("a/", "b"), "a/b");
  EXPECT_EQ(join_path("a", "/b"), "/b");
  EXPECT_EQ(parent_path("/a"), "/");
  EXPECT_EQ(parent_path("a"), ".");
  EXPECT_EQ(extension("a.d/Blur.PTX"), ".ptx");
  EXPECT_EQ(extension("a.d/blur"), "");
  EXPECT_EQ(normal_path("a/./b/../c"), "a/c");
}

}  // namespace
}  // namespace anysm::base
