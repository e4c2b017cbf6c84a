#include "cache/key.hpp"

#include <algorithm>
#include <map>

#include "base/strings.hpp"

namespace anysm::cache {
namespace {

constexpr size_t kLongestPlainValue = 80;
constexpr size_t kUsualSize = 320;
// Far above real use; without it, two bytes of input could ask for a whole Field of memory.
constexpr uint64_t kMostFields = 1 << 20;

bool stays_plain(std::string_view text) {
  return text.size() <= kLongestPlainValue && !text.starts_with('#') &&
         std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

using FieldValues = std::vector<std::string>;

std::string describe_change(const std::string& tag, FieldValues before, FieldValues after) {
  // A repeated tag is cut down to the part that differs.
  while (!before.empty() && !after.empty() && before.back() == after.back()) {
    before.pop_back();
    after.pop_back();
  }
  const auto same = std::mismatch(before.begin(), before.end(), after.begin(), after.end());
  before.erase(before.begin(), same.first);
  after.erase(after.begin(), same.second);
  const auto hashed = [](const std::string& value) { return value.starts_with('#'); };
  if (std::any_of(before.begin(), before.end(), hashed) ||
      std::any_of(after.begin(), after.end(), hashed)) {
    return tag + (before.empty() ? " added" : after.empty() ? " removed" : " changed");
  }
  const auto shown = [](const FieldValues& values) {
    return values.empty() ? "(none)" : base::join(values, " ");
  };
  return base::format("{}: {} -> {}", tag, shown(before), shown(after));
}

}  // namespace

Key Key::read(base::BinaryReader& in) {
  Key key;
  key.count_ = in.number_up_to(kMostFields);
  const std::string_view start = in.rest();
  for (uint64_t left = 2 * key.count_; left > 0; --left) in.bytes();
  key.encoded_ = start.substr(0, start.size() - in.rest().size());
  return key;
}

void Key::write(base::BinaryWriter& out) const {
  out.number(count_);
  out.encoded(encoded_);
}

Key& Key::add(std::string_view tag, std::string_view text) {
  return stays_plain(text) ? append(tag, text) : add(tag, base::hash(text));
}

Key& Key::add(std::string_view tag, base::Digest digest) { return append(tag, '#' + digest.hex()); }

Key& Key::append(std::string_view tag, std::string_view value) {
  if (encoded_.empty()) encoded_.reserve(kUsualSize);
  base::BinaryWriter out(std::move(encoded_));
  out.bytes(tag);
  out.bytes(value);
  encoded_ = out.take();
  ++count_;
  return *this;
}

base::Digest Key::digest() const {
  base::BinaryWriter out;
  write(out);
  return base::hash(out.take());
}

std::vector<Field> Key::fields() const {
  std::vector<Field> fields;
  fields.reserve(count_);
  base::BinaryReader in(encoded_);
  while (!in.rest().empty()) fields.push_back({in.string(), in.string()});
  return fields;
}

std::vector<std::string> differences(const Key& before, const Key& after, const Phrases& phrases) {
  std::map<std::string, std::pair<FieldValues, FieldValues>> by_tag;
  for (const Field& field : before.fields()) by_tag[field.tag].first.push_back(field.value);
  for (const Field& field : after.fields()) by_tag[field.tag].second.push_back(field.value);
  std::vector<std::string> changes;
  for (const auto& [tag, values] : by_tag) {
    if (values.first == values.second) continue;
    const auto own = phrases.find(tag);
    changes.push_back(own != phrases.end() ? own->second
                                           : describe_change(tag, values.first, values.second));
  }
  if (changes.empty() && before != after) changes.emplace_back("the order of the fields changed");
  std::erase(changes, "");
  return changes;
}

}  // namespace anysm::cache
