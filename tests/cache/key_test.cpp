#include "cache/key.hpp"

#include <gmock/gmock.h>

#include <set>

namespace anysm::cache {
namespace {

using testing::ElementsAre;

TEST(Key, DifferentFieldsNeverShareADigest) {
  const std::string long_text(1000, 'x');
  const base::Digest digest = base::hash("a");
  const std::vector<Key> keys{Key(),
                              Key().add("", ""),
                              Key().add("", "").add("", ""),
                              Key().add("a", "bc"),
                              Key().add("ab", "c"),
                              Key().add("a", "b").add("a", "c"),
                              Key().add("a", "c").add("a", "b"),
                              Key().add("a", "a"),
                              Key().add("a", std::string("a\0", 2)),
                              Key().add("a", digest),
                              Key().add("a", digest.hex()),
                              Key().add("a", '#' + digest.hex()),
                              Key().add("a", long_text),
                              Key().add("a", long_text + 'x')};
  std::set<base::Digest> digests;
  for (const Key& key : keys) digests.insert(key.digest());
  EXPECT_EQ(digests.size(), keys.size());
}

TEST(Key, LongValuesAreKeptAsDigests) {
  const std::string text(1 << 20, 'x');
  EXPECT_EQ(Key().add("source", text), Key().add("source", base::hash(text)));
}

TEST(Key, DifferencesNameWhatChanged) {
  const auto key = [](const char* define, const char* source) {
    Key made;
    made.add("source", base::hash(source)).add("option", "-G");
    return made.add("option", define).add("option", "-w");
  };
  const Key before = key("-DN=1", "a");
  EXPECT_THAT(differences(before, before), ElementsAre());
  EXPECT_THAT(differences(before, key("-DN=2", "b")),
              ElementsAre("option: -DN=1 -> -DN=2", "source changed"));
  EXPECT_THAT(differences(before, Key(before).add("option", "-O1").add("header", base::hash("h"))),
              ElementsAre("header added", "option: (none) -> -O1"));
  EXPECT_THAT(differences(Key().add("a", "1").add("b", "2"), Key().add("b", "2").add("a", "1")),
              ElementsAre("the order of the fields changed"));
}

}  // namespace
}  // namespace anysm::cache
