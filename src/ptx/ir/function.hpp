#pragma once

#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/index/declaration.hpp"
#include "ptx/index/index.hpp"
#include "ptx/ir/names.hpp"
#include "ptx/ir/statements.hpp"

// The IR that analyses read and passes change. It is a list of statements, not SSA: each keeps its
// text, so that what anysm does not know passes through. Passes write their code as text, which is
// parsed once, as it is added.
namespace anysm::ptx {

/// New code as text. Edits at one place apply in their order.
struct Edit {
  enum Place : uint8_t { body_start, before, instead, after, body_end };

  Place place = instead;
  size_t statement = 0;
  std::string text{};
};

/// Statements that take the place of those from `begin` up to `end`.
struct Splice {
  size_t begin = 0;
  size_t end = 0;
  std::vector<Statement> statements{};
};

/// One piece of a module, parsed: a function, or else a declaration at module scope.
class Function {
 public:
  /// Throws Error (bad_ptx) for a malformed declaration.
  Function(const Index& index, const Piece& piece, Mnemonics& mnemonics);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  const Index& index() const { return index_; }
  Mnemonics& mnemonics() const { return mnemonics_; }
  /// As it was written, without comments.
  const std::string& text() const { return text_; }
  const Signature& signature() const { return signature_; }
  bool is_kernel() const { return signature_.is_entry; }
  /// The static shared memory that its body declares.
  uint64_t shared_bytes() const { return shared_bytes_; }
  const std::vector<Statement>& statements() const { return statements_; }
  Names& names() const { return names_; }
  /// Rises with each change to the statements, after which analyses must be made again.
  uint32_t version() const { return version_; }

  /// Parses new code that is to stand where `place` does. It changes no statement.
  std::vector<Statement> parse(std::string_view text, const Statement& place);
  /// They must not overlap. Those at one place apply in their order.
  void splice(std::vector<Splice> splices);
  /// The new code may name labels and registers that any of the edits declares.
  void edit(std::span<const Edit> edits);
  /// For a change that bears on no name and no instruction.
  void respell(size_t statement, std::string_view text);
  /// The same, for one that is not to be printed. Messages can still tell what a `.loc` said.
  void drop(size_t statement) { statements_.at(statement).is_dropped = true; }

  /// A copy that lives as long as the function, as the text of a Name must.
  std::string_view keep(std::string_view text);
  /// A lexer for one statement, past any linkage.
  Lexer lexer(const Statement& statement) const;
  /// "blur.cu:12" for the line of the user's own function that a statement came from, through all
  /// inlined calls. Empty if the PTX does not say.
  std::string source_of(size_t statement) const;

 private:
  std::vector<Statement> split_at(std::string_view text, const Statement& place);
  void declare(std::span<Statement> statements, uint32_t scope);
  void parse_instructions(std::span<Statement> statements);

  const Index& index_;
  Mnemonics& mnemonics_;
  std::string text_;
  std::pmr::monotonic_buffer_resource memory_;
  mutable Names names_;  // a look-up makes the Name of a register that is part of a range
  Signature signature_;
  uint64_t shared_bytes_ = 0;
  std::vector<Statement> statements_;
  uint32_t version_ = 0;
};

enum class Layout {
  same_lines,  // each statement is on its line, so added code shares that of what it replaced
  readable,    // each statement has a line of its own
};

std::string print(const Function& function, Layout layout = Layout::same_lines);
std::string print(std::span<const Statement> statements, Layout layout = Layout::same_lines);

/// Throws Error (internal) if a pass has left braces that do not match, lines out of order, a label
/// twice in a scope, or a name that is not declared or that would mean something else when printed.
void verify(const Function& function);

}  // namespace anysm::ptx
