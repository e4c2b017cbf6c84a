#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash.hpp"

// The encoding that every stored format is made of:
//   number  = unsigned LEB128
//   bytes   = number (the length), then that many bytes
//   digest  = number (high) number (low)
//   list(x) = number (the count), then that many x
namespace anysm::base {

class BinaryWriter {
 public:
  BinaryWriter() = default;
  /// Goes on after what another writer has made.
  explicit BinaryWriter(std::string start) : out_(std::move(start)) {}

  /// Adds what another writer has made, as it is.
  void encoded(std::string_view values) { out_ += values; }
  void number(uint64_t value);
  void bytes(std::string_view value);
  void digest(Digest value);
  void strings(const std::vector<std::string>& values);
  template <class Items, class WriteItem>
  void list(const Items& items, WriteItem write_item) {
    number(items.size());
    for (const auto& item : items) write_item(item);
  }
  std::string take() { return std::move(out_); }

 private:
  std::string out_;
};

/// Reads what BinaryWriter wrote, without copying. Throws Error (bad_input) on anything else.
class BinaryReader {
 public:
  explicit BinaryReader(std::string_view data) : rest_(data) {}

  uint64_t number() {
    if (rest_.empty() || static_cast<unsigned char>(rest_.front()) >= 0x80) return long_number();
    const auto value = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    return value;
  }
  /// A number that may not exceed `highest`, for enumerations and indices.
  uint64_t number_up_to(uint64_t highest);
  std::string_view bytes();
  std::string string() { return std::string(bytes()); }
  Digest digest();
  std::vector<std::string> strings();
  /// `read_item` must consume at least one byte, which bounds the count.
  template <class ReadItem>
  auto list(ReadItem read_item) {
    std::vector<decltype(read_item())> items;
    uint64_t left = number_up_to(rest_.size());
    items.reserve(left < kMostReserved ? left : kMostReserved);
    for (; left > 0; --left) items.push_back(read_item());
    return items;
  }
  std::string_view rest() const { return rest_; }

 private:
  static constexpr uint64_t kMostReserved = 4096;  // on the word of a count that may be damaged

  uint64_t long_number();

  std::string_view rest_;
};

}  // namespace anysm::base
