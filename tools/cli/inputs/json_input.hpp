#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "cli/command.hpp"

// JSON that people write. Whatever is not as expected is an Error (bad_input) that names the place.
namespace anysm::cli {

inline constexpr size_t kMaxJsonSize = size_t{1} << 20;
inline constexpr size_t kMaxJsonValues = 20'000;

/// Takes any encoding that base::clean_text does, and comments. Refuses a key that repeats.
Json parse_json(std::string bytes, const std::string& file);

/// A value, which must outlive this, and its place, such as "modules[2].files".
class JsonValue {
 public:
  JsonValue(const Json& value, std::string file, std::string place = {});

  const Json& raw() const { return *value_; }
  base::Error error(std::string_view cause, std::string fix) const;
  /// `wanted` is like "a string".
  base::Error wrong_type(std::string_view wanted) const;

  /// It must be an object with no other keys than these.
  void allow_only(std::initializer_list<const char*> names) const;
  std::vector<std::string> keys() const;
  std::optional<JsonValue> find(const std::string& key) const;
  JsonValue at(const std::string& key) const;
  /// Of a list; any other value is a list of one.
  std::vector<JsonValue> items() const;
  /// The items of a member; none if it is absent.
  std::vector<JsonValue> items_of(const std::string& key) const;

  /// A string with no control character.
  std::string text() const;
  bool flag_or(const std::string& key, bool otherwise) const;

 private:
  const Json* value_;
  std::string file_;
  std::string place_;
};

}  // namespace anysm::cli
