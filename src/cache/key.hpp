#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"

namespace anysm::cache {

/// One input of a key. `value` is short printable text, or '#' and the digest of anything else.
struct Field {
  std::string tag;
  std::string value;
  bool operator==(const Field&) const = default;
};

/// Everything that a cached result depends on, as tagged fields. Order counts, a tag may repeat,
/// and no two different sequences of fields are encoded alike.
class Key {
 public:
  Key() = default;
  explicit Key(std::vector<Field> fields) : fields_(std::move(fields)) {}

  Key& add(std::string_view tag, std::string_view text);
  Key& add(std::string_view tag, base::Digest digest);

  base::Digest digest() const;
  const std::vector<Field>& fields() const { return fields_; }
  bool operator==(const Key&) const = default;

 private:
  std::vector<Field> fields_;
};

/// One phrase for each tag that differs, such as "option: -DN=1 -> -DN=2" or "source changed".
std::vector<std::string> differences(const Key& before, const Key& after);

}  // namespace anysm::cache
