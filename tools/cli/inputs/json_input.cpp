#include "cli/inputs/json_input.hpp"

#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace anysm::cli {
namespace {

constexpr int kMaxJsonDepth = 16;

base::Error json_limit_error(const std::string& file, const std::string& excess) {
  return {ANYSM_ERROR_LIMIT, base::format("{}: it has more than {}", file, excess),
          "split it into several files"};
}

// The library's message starts with its own code, and may end with any amount of the input.
std::string plain_message(const Json::exception& error) {
  constexpr size_t kLongest = 200;
  const std::string message = error.what();
  return message.substr(message.find("] ") + 2, kLongest);
}

}  // namespace

Json parse_json(std::string bytes, const std::string& file) {
  if (bytes.size() > kMaxJsonSize) throw json_limit_error(file, "1 MiB");
  using Event = Json::parse_event_t;
  size_t values = 0;
  std::vector<std::set<std::string>> open_objects;
  const auto watch = [&](int depth, Event event, const Json& parsed) {
    if (depth > kMaxJsonDepth)
      throw json_limit_error(file, base::format("{} levels", kMaxJsonDepth));
    const bool is_value =
        event == Event::value || event == Event::object_start || event == Event::array_start;
    if (is_value && ++values > kMaxJsonValues) {
      throw json_limit_error(file, base::format("{} values", kMaxJsonValues));
    }
    if (event == Event::object_start) open_objects.emplace_back();
    if (event == Event::object_end) open_objects.pop_back();
    if (event == Event::key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      throw base::Error(ANYSM_ERROR_BAD_INPUT,
                        base::format("{}: the key {} is twice in one object", file, parsed.dump()),
                        "keep one; several values go in a list");
    }
    return true;
  };
  try {
    return Json::parse(base::clean_text(std::move(bytes), file), watch, true, true);
  } catch (const Json::exception& error) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("{}: {}", file, plain_message(error)),
                      "write JSON: double quotes, and no comma before a closing bracket");
  }
}

JsonValue::JsonValue(const Json& value, std::string file, std::string place)
    : value_(&value), file_(std::move(file)), place_(std::move(place)) {}

base::Error JsonValue::error(std::string_view cause, std::string fix) const {
  return {ANYSM_ERROR_BAD_INPUT,
          base::format("{}: {} {}", file_, place_.empty() ? "the top level" : place_, cause),
          std::move(fix)};
}

base::Error JsonValue::wrong_type(std::string_view wanted) const {
  const std::string found = raw().is_array()    ? "a list"
                            : raw().is_object() ? "an object"
                                                : raw().dump();
  return error("cannot be " + found, base::format("give {}", wanted));
}

void JsonValue::allow_only(std::initializer_list<const char*> names) const {
  for (const std::string& key : keys()) {
    if (std::find(names.begin(), names.end(), key) != names.end()) continue;
    throw error("has the unknown key " + Json(key).dump(),
                "use one of " + base::join({names.begin(), names.end()}, ", "));
  }
}

std::vector<std::string> JsonValue::keys() const {
  if (!raw().is_object()) throw wrong_type("an object");
  std::vector<std::string> found;
  for (const auto& item : raw().items()) found.push_back(item.key());
  return found;
}

std::optional<JsonValue> JsonValue::find(const std::string& key) const {
  if (!raw().is_object()) throw wrong_type("an object");
  const auto found = raw().find(key);
  if (found == raw().end()) return std::nullopt;
  return JsonValue(*found, file_, base::format("{}{}{}", place_, place_.empty() ? "" : ".", key));
}

JsonValue JsonValue::at(const std::string& key) const {
  if (auto found = find(key)) return *found;
  throw error(base::format("has no \"{}\"", key), "add it; docs/formats.md has an example");
}

std::vector<JsonValue> JsonValue::items() const {
  if (!raw().is_array()) return {*this};
  std::vector<JsonValue> found;
  for (const Json& item : raw()) {
    found.emplace_back(item, file_, base::format("{}[{}]", place_, found.size()));
  }
  return found;
}

std::vector<JsonValue> JsonValue::items_of(const std::string& key) const {
  const auto found = find(key);
  return found ? found->items() : std::vector<JsonValue>();
}

std::string JsonValue::text() const {
  if (!raw().is_string()) throw wrong_type("a string");
  std::string value = raw().get<std::string>();
  if (std::any_of(value.begin(), value.end(), [](unsigned char c) { return c < ' '; })) {
    throw error("has a control character", "write a path with forward slashes");
  }
  return value;
}

bool JsonValue::flag_or(const std::string& key, bool otherwise) const {
  const auto found = find(key);
  if (found && !found->raw().is_boolean()) throw found->wrong_type("true or false");
  return found ? found->raw().get<bool>() : otherwise;
}

}  // namespace anysm::cli
