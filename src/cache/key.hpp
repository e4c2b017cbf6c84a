#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <map>
#include "base/binary.hpp"
#include "base/hash.hpp"

namespace anysm::cache {

/// One input of a key. `value` is short printable text, or '#' and the digest of anything else.
struct Field {
  std::string tag;
  std::string value;
  bool operator==(const Field&) const = default;
};

/// Everything that a cached result depends on, as tagged fields. Order counts, a tag may repeat,
/// and no two different sequences of fields are encoded alike:
///   key   = list(field)
///   field = bytes (tag) bytes (value)
class Key {
 public:
  /// Throws Error (bad_input) for anything but what write() gave.
  static Key read(base::BinaryReader& in);
  void write(base::BinaryWriter& out) const;

  Key& add(std::string_view tag, std::string_view text);
  Key& add(std::string_view tag, base::Digest digest);

  base::Digest digest() const;
  std::vector<Field> fields() const;
  bool operator==(const Key&) const = default;

 private:
  Key& append(std::string_view tag, std::string_view value);

  // The fields are kept as they are stored, so that a copy of a key is one allocation.
  uint64_t count_ = 0;
  std::string encoded_;
};

/// One phrase for each tag that differs, such as "option: -DN=1 -> -DN=2" or "source changed".
/// A tag that is in `phrases` gets that phrase instead, or none if that is empty.
using Phrases = std::map<std::string, std::string>;
std::vector<std::string> differences(const Key& before, const Key& after,
                                     const Phrases& phrases = {});

}  // namespace anysm::cache
