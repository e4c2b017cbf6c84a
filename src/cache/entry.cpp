#include "cache/entry.hpp"

#include "base/error.hpp"
#include "cache/sealed.hpp"

namespace anysm::cache {
namespace {

constexpr Format kEntryFormat{kEntryMagic, 1};

}  // namespace

std::string encode_entry(const Entry& entry) {
  base::BinaryWriter writer;
  writer.bytes(entry.name);
  writer.bytes(entry.target);
  writer.bytes(entry.compiler);
  entry.key.write(writer);
  writer.bytes(entry.payload);
  return seal(kEntryFormat, writer.take());
}

Entry decode_entry(std::string bytes) {
  base::BinaryReader reader(unseal(kEntryFormat, bytes));
  Entry entry{reader.string(), reader.string(), reader.string(), Key::read(reader)};
  const std::string_view payload = reader.bytes();
  if (!reader.rest().empty()) throw base::Error(ANYSM_ERROR_BAD_INPUT, "it is damaged");
  // Reusing the buffer saves a large payload's page faults.
  bytes.erase(0, static_cast<size_t>(payload.data() - bytes.data()));
  bytes.resize(payload.size());
  entry.payload = std::move(bytes);
  return entry;
}

Entry decode_entry(std::string bytes, base::Digest expected_key) {
  Entry entry = decode_entry(std::move(bytes));
  if (entry.key.digest() != expected_key) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, "it belongs to another key");
  }
  return entry;
}

}  // namespace anysm::cache
