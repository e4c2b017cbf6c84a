#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ptx/index.hpp"
#include "ptx/lexer.hpp"

namespace anysm::ptx {

/// Runs through bodies, initialisers and sections, which are nearly all of a module, and records
/// the symbols that they name. It makes no tokens. PTX declares each symbol before its first use,
/// so one pass is enough.
class Scanner {
 public:
  explicit Scanner(Index& index) : index_(index) { watch("call"); }

  /// Makes the scanner notice a new symbol's name.
  void watch(std::string_view name);
  /// Moves the lexer past the `}` that closes the block that it is in.
  void scan_block(Lexer& lexer, std::optional<SymbolId> owner);
  void add_reference(SymbolId owner, SymbolId used, bool is_call);

 private:
  bool may_be_watched(std::string_view name) const;
  void on_name(std::string_view name, SymbolId owner);
  void on_call(const char* after, SymbolId owner);
  const char* skip_opaque(const char* at);
  const char* end() const { return index_.text.data() + index_.text.size(); }

  Index& index_;
  uint32_t line_ = 0;
  const char* callee_ = nullptr;  // where the target of the current call is named
  bool watches_registers_ = false;
  // For each first character, a bit for each length modulo 64. It spares opcodes the hash table.
  std::array<uint64_t, 128> lengths_{};
  std::vector<SymbolId> last_user_;  // by symbol: the last owner that named it, plus one
};

}  // namespace anysm::ptx
