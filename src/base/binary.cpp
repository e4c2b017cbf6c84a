#include "base/binary.hpp"

#include "base/error.hpp"

namespace anysm::base {
namespace {

[[noreturn]] void throw_damaged() {
  throw Error(ANYSM_ERROR_BAD_INPUT, "the data is cut off or damaged");
}

}  // namespace

void BinaryWriter::number(uint64_t value) {
  for (; value >= 0x80; value >>= 7) out_ += static_cast<char>(value | 0x80);
  out_ += static_cast<char>(value);
}

void BinaryWriter::bytes(std::string_view value) {
  number(value.size());
  out_ += value;
}

void BinaryWriter::digest(Digest value) {
  number(value.high);
  number(value.low);
}

void BinaryWriter::strings(const std::vector<std::string>& values) {
  list(values, [&](const std::string& value) { bytes(value); });
}

uint64_t BinaryReader::long_number() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw_damaged();
}

uint64_t BinaryReader::number_up_to(uint64_t highest) {
  const uint64_t value = number();
  if (value > highest) throw_damaged();
  return value;
}

std::string_view BinaryReader::bytes() {
  const uint64_t size = number();
  if (size > rest_.size()) throw_damaged();
  const std::string_view value = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return value;
}

Digest BinaryReader::digest() {
  const uint64_t high = number();
  return {high, number()};
}

std::vector<std::string> BinaryReader::strings() {
  return list([&] { return string(); });
}

}  // namespace anysm::base
