#include "spec/name_match.hpp"

#include <gtest/gtest.h>

#include "spec/names.hpp"

namespace anysm::spec {
namespace {

NameMatch matched(const char* written, const char* symbol) {
  return match_name(normal_name(written), name_of_symbol(symbol));
}

TEST(NameMatch, TakesEverySpellingOfTheSameArguments) {
  EXPECT_EQ(matched("fill<3>", "_Z4fillILj3EEvPf"), NameMatch::yes);
  EXPECT_EQ(matched("fill<0x10>", "_Z4fillILh16EEvPf"), NameMatch::yes);
  EXPECT_EQ(matched("fill<-3>", "_Z4fillILsn3EEvPf"), NameMatch::yes);
  EXPECT_EQ(matched("fill<1>", "_Z4fillILb1EEvPf"), NameMatch::yes);
  EXPECT_EQ(matched("copy<std::uint32_t>", "_Z4copyIjEvPT_"), NameMatch::yes);
  EXPECT_EQ(matched("copy<unsigned>", "_Z4copyIjEvPT_"), NameMatch::yes);
  EXPECT_EQ(matched("copy<long int>", "_Z4copyIlEvPT_"), NameMatch::yes);
  EXPECT_EQ(matched("copy<int64_t>", "_Z4copyIlEvPT_"), NameMatch::yes);
  EXPECT_EQ(matched("copy<const uint8_t*>", "_Z4copyIPKhEvPT_"), NameMatch::yes);
  EXPECT_EQ(matched("copy<Tile<half, 8>>", "_Z4copyI4TileI6__halfLm8EEEvPT_"), NameMatch::yes);
}

TEST(NameMatch, TakesNoOtherArguments) {
  EXPECT_EQ(matched("fill<4>", "_Z4fillILj3EEvPf"), NameMatch::no);
  EXPECT_EQ(matched("fill<3, 3>", "_Z4fillILj3EEvPf"), NameMatch::no);
  EXPECT_EQ(matched("fil<3>", "_Z4fillILj3EEvPf"), NameMatch::no);
  EXPECT_EQ(matched("copy<int32_t>", "_Z4copyIjEvPT_"), NameMatch::no);
  EXPECT_EQ(matched("copy<char>", "_Z4copyIaEvPT_"), NameMatch::no);
  EXPECT_EQ(matched("scale<Other::twice>", "_Z5scaleIL4Mode1EEvPf"), NameMatch::no);
  EXPECT_EQ(matched("scale<(Mode)0>", "_Z5scaleIL4Mode1EEvPf"), NameMatch::no);
  for (const char* junk : {"fill<", "fill<::>", "fill<(>", "fill<-,const>", "fill<\"", "fill<u>"}) {
    EXPECT_EQ(matched(junk, "_Z4fillILj3EEvPf"), NameMatch::no) << junk;
  }
}

TEST(NameMatch, CannotTellTheValueOfAnEnumerator) {
  EXPECT_EQ(matched("scale<Mode::twice>", "_Z5scaleIL4Mode1EEvPf"),
            NameMatch::if_enumerators_agree);
}

}  // namespace
}  // namespace anysm::spec
