#pragma once

#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "ptx/index/index.hpp"
#include "ptx/ir/statements.hpp"

// Finds what a name means at a place in a function. The innermost scope wins, and only a label can
// be used before it is declared.
namespace anysm::ptx {

class Names {
 public:
  Names(const Index& index, std::pmr::memory_resource& memory);

  uint32_t add_scope(uint32_t parent);
  uint32_t parent_of(uint32_t scope) const { return scopes_[scope].parent; }
  /// If the scope has that name already, it stays the same Name.
  const Name* declare(const Name& name);
  /// Never null: a name that the function does not declare is a symbol, special or undeclared.
  const Name* find(std::string_view text, const Statement& place);
  /// Each Name has a number below this.
  uint32_t count() const { return count_; }

 private:
  struct Scope {
    uint32_t parent = 0;
    bool has_names = false;
    bool has_ranges = false;
  };
  /// A range is under its stem, "%r" for `%r<9>`, and apart from the names of its scope.
  struct Slot {
    Name* name = nullptr;
    uint32_t hash = 0;
    uint32_t table = 0;  // twice the scope, and one more for ranges
  };

  Slot& slot_for(std::string_view text, uint32_t hash, uint32_t table);
  Name* add(const Name& name, uint32_t hash, uint32_t table);
  const Name* find_in_range(std::string_view text, uint32_t hash, uint32_t scope);
  const Name* find_outside(std::string_view text, uint32_t hash);

  const Index& index_;
  std::pmr::memory_resource& memory_;
  std::vector<Scope> scopes_{1};
  std::vector<Slot> slots_;  // open addressing: a kernel looks up a million names
  uint32_t count_ = 0;
};

}  // namespace anysm::ptx
