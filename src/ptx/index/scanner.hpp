#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ptx/index/index.hpp"
#include "ptx/index/lexer.hpp"

// The quick part of indexing, which finds the end of a body and the symbols in it.
namespace anysm::ptx {

/// Runs through bodies, initialisers and sections, which are nearly all of a module, and records
/// the symbols that they name. It makes no tokens. PTX declares each symbol before its first use,
/// so one pass is enough.
class Scanner {
 public:
  explicit Scanner(Index& index);

  /// Makes the scanner notice a new symbol's name.
  void watch(std::string_view name);
  /// Moves the lexer past the `}` that closes the block that it is in.
  void scan_block(Lexer& lexer, std::optional<SymbolId> owner);
  void add_reference(SymbolId owner, SymbolId used, bool is_call);

 private:
  bool may_matter(const char* at) const;
  size_t tail_of(std::string_view name) const;
  const char* on_stop(const char* at);
  const char* on_word(const char* at);
  void on_call(const char* after);
  const char* skip_opaque(const char* at);
  uint32_t line_at(const char* at);
  const char* end() const { return index_.text.data() + index_.text.size(); }

  Index& index_;
  std::optional<SymbolId> owner_;
  int depth_ = 0;
  const char* counted_ = nullptr;  // line_ is the line of this place
  uint32_t line_ = 0;
  const char* callee_ = nullptr;  // where the target of the current call is named
  bool watches_registers_ = false;
  // Two filters spare opcodes, labels and parameters the hash table. One has a bit for each pair of
  // first characters (the second modulo 64), the other for each hash of the last few.
  std::array<uint64_t, 256> seconds_{};
  std::vector<bool> tails_;
  std::vector<SymbolId> last_user_;  // by symbol: the last owner that named it, plus one
};

}  // namespace anysm::ptx
