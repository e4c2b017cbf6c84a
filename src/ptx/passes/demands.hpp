#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "ptx/passes/passes.hpp"

// Some things are decided for a kernel as a whole, by all that it reaches, and then bear on each of
// those functions. This finds them, before any pass has changed the code.
namespace anysm::ptx {

class DemandFinder {
 public:
  DemandFinder(const Index& index, const Limits& limits, Unit& unit);

  /// Adds what one kernel asks, or what the exports of a library do together.
  void add(std::span<const SymbolId> roots);
  /// What a root itself asks.
  Demands of_root(SymbolId root) const { return of_roots_.at(root); }
  /// What all roots that reach the symbol ask.
  Demands on(SymbolId id) const { return on_symbols_.at(id); }
  /// The static shared memory that a kernel reaches; nothing if that is far below 48 KiB.
  std::optional<uint64_t> shared_bytes_near_limit(SymbolId kernel);

 private:
  struct Facts {
    void merge(const Facts& other);

    /// It has an instruction of sm_70 or later, so it was written for such a GPU.
    bool is_for_volta = false;
    bool has_narrow_shared_atomic = false;
    bool has_narrow_generic_atomic = false;
    bool has_generic_shared_pointer = false;
    uint64_t most_shared_bytes = 0;  // what is reached in two ways counts twice
  };

  Facts own_facts(SymbolId id);

  const Index& index_;
  const Limits& limits_;
  Unit& unit_;
  Closure<Facts> facts_;
  std::unordered_map<SymbolId, uint64_t> shared_bytes_;
  std::unordered_map<SymbolId, Demands> of_roots_;
  std::unordered_map<SymbolId, Demands> on_symbols_;
};

}  // namespace anysm::ptx
