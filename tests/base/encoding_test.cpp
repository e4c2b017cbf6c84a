#include "base/binary.hpp"
#include "base/compress.hpp"
#include "base/hash.hpp"
#include "support/errors.hpp"

namespace anysm::base {
namespace {

TEST(Binary, HasTheDocumentedEncoding) {
  BinaryWriter writer;
  writer.number(300);
  writer.strings({"ab", "c"});
  writer.digest({1, 2});
  EXPECT_EQ(to_hex(writer.take()), "ac020202616201630102");
}

TEST(Binary, ReadsWhatWasWrittenAndRefusesEveryCut) {
  BinaryWriter writer;
  writer.number(UINT64_MAX);
  writer.strings({"", std::string(200, 'x')});
  writer.digest(hash("a"));
  const std::string whole = writer.take();
  const auto read_all = [](std::string_view bytes) {
    BinaryReader reader(bytes);
    const uint64_t number = reader.number();
    const std::vector<std::string> strings = reader.strings();
    return number == UINT64_MAX && strings.at(1).size() == 200 && reader.digest() == hash("a");
  };
  EXPECT_TRUE(read_all(whole));
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(test::fails_with([&] { read_all(whole.substr(0, size)); }, ANYSM_ERROR_BAD_INPUT));
  }
}

TEST(Binary, RefusesNumbersThatAreTooLarge) {
  const std::string endless(11, '\xff');
  EXPECT_TRUE(test::fails_with([&] { BinaryReader(endless).number(); }, ANYSM_ERROR_BAD_INPUT));
  EXPECT_TRUE(test::fails_with([] { BinaryReader("\5").number_up_to(4); }, ANYSM_ERROR_BAD_INPUT));
  EXPECT_TRUE(
      test::fails_with([] { BinaryReader("\xff\xff\xff\x7f").strings(); }, ANYSM_ERROR_BAD_INPUT));
}

TEST(Hash, IsXxh3) { EXPECT_EQ(hash("").hex(), "99aa06d3014798d86001c324468d497f"); }

TEST(Compress, GoesThereAndBackWithinALimit) {
  for (const size_t size : {0, 1, 100'000}) {
    const std::string bytes(size, 'a');
    EXPECT_EQ(decompress(compress(bytes), size), bytes);
  }
  const std::string frame = compress(std::string(100'000, 'a'));
  EXPECT_LT(frame.size(), 100);
  EXPECT_TRUE(test::fails_with([&] { decompress(frame, 99'999); }, ANYSM_ERROR_LIMIT));
}

TEST(Compress, NoticesDamage) {
  std::string frame = compress("some text that is stored as it is");
  EXPECT_TRUE(
      test::fails_with([&] { decompress(frame.substr(0, 20), 100); }, ANYSM_ERROR_BAD_INPUT));
  frame[20] ^= 1;
  EXPECT_TRUE(test::fails_with([&] { decompress(frame, 100); }, ANYSM_ERROR_BAD_INPUT));
}

}  // namespace
}  // namespace anysm::base
