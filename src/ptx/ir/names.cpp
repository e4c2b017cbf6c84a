#include "ptx/ir/names.hpp"

#include <utility>

#include "base/strings.hpp"

namespace anysm::ptx {
namespace {

constexpr uint32_t kOutsideTable = UINT32_MAX;

uint32_t hash_of_name(std::string_view text) {
  return static_cast<uint32_t>(std::hash<std::string_view>()(text));
}

}  // namespace

Names::Names(const Index& index, std::pmr::memory_resource& memory)
    : index_(index), memory_(memory), slots_(64) {}

uint32_t Names::add_scope(uint32_t parent) {
  scopes_.push_back({parent});
  return static_cast<uint32_t>(scopes_.size() - 1);
}

Names::Slot& Names::slot_for(std::string_view text, uint32_t hash, uint32_t table) {
  for (size_t at = hash + table * 0x9e3779b1U;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.name == nullptr ||
        (slot.hash == hash && slot.table == table && slot.name->text == text))
      return slot;
  }
}

Name* Names::add(const Name& name, uint32_t hash, uint32_t table) {
  if (2 * size_t{count_} > slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
      if (old.name != nullptr) slot_for(old.name->text, old.hash, old.table) = old;
    }
  }
  Slot& slot = slot_for(name.text, hash, table);
  const uint32_t number = slot.name != nullptr ? slot.name->number : count_++;
  void* const place =
      slot.name != nullptr ? slot.name : memory_.allocate(sizeof(Name), alignof(Name));
  slot = {new (place) Name(name), hash, table};
  slot.name->number = number;
  slot.name->self = slot.name;
  return slot.name;
}

const Name* Names::declare(const Name& name) {
  scopes_[name.scope].has_names = true;
  scopes_[name.scope].has_ranges |= name.range != 0;
  return add(name, hash_of_name(name.text), 2 * name.scope + (name.range != 0 ? 1 : 0));
}

const Name* Names::find_in_range(std::string_view text, uint32_t hash, uint32_t scope) {
  constexpr size_t kMostDigits = 19;
  size_t stem = text.size();
  while (stem > 1 && text.size() - stem < kMostDigits && is_digit(text[stem - 1])) --stem;
  for (; stem < text.size(); ++stem) {
    const std::string_view start = text.substr(0, stem);
    const Name* const range = slot_for(start, hash_of_name(start), 2 * scope + 1).name;
    if (range == nullptr || base::parse_unsigned(text.substr(stem)) >= range->range) continue;
    Name member = *range;
    member.text = text;
    member.range = 0;
    return add(member, hash, 2 * scope);
  }
  return nullptr;
}

const Name* Names::find_outside(std::string_view text, uint32_t hash) {
  if (const Name* const known = slot_for(text, hash, kOutsideTable).name) return known;
  const Symbol* const symbol = index_.find(text);
  return add(symbol != nullptr
                 ? Name{text, Name::symbol, space_named(symbol->space), symbol->type}
                 : Name{text, text.starts_with('%') ? Name::special : Name::undeclared},
             hash, kOutsideTable);
}

const Name* Names::find(std::string_view text, const Statement& place) {
  const uint32_t hash = hash_of_name(text);
  for (uint32_t scope = place.scope;; scope = scopes_[scope].parent) {
    const Name* found = scopes_[scope].has_names ? slot_for(text, hash, 2 * scope).name : nullptr;
    if (found == nullptr && scopes_[scope].has_ranges) found = find_in_range(text, hash, scope);
    if (found != nullptr && found->origin <= place.origin) return found;
    if (scope == 0) return find_outside(text, hash);
  }
}

}  // namespace anysm::ptx
