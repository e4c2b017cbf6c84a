// Reads a module once from top to bottom, and lists its pieces and symbols without parsing a body.
#include "arch/symbols.hpp"
#include "base/strings.hpp"
#include "ptx/index/characters.hpp"
#include "ptx/index/declaration.hpp"
#include "ptx/index/index.hpp"
#include "ptx/index/preamble.hpp"
#include "ptx/index/scanner.hpp"
#include "ptx/index/source_lines.hpp"

namespace anysm::ptx {
namespace {

// The entries at the top level of "{{1, 2}, {3, 4}}", from after its first brace.
uint64_t count_entries(Lexer lexer) {
  uint64_t entries = 1;
  for (int depth = 1; depth > 0 && lexer.peek().kind != Token::end;) {
    const std::string_view text = lexer.next().text;
    depth += static_cast<int>(text == "{") - static_cast<int>(text == "}");
    entries += depth == 1 && text == ",";
  }
  return entries;
}

bool is_compiler_constant(const Symbol& variable, bool has_initialiser) {
  if (variable.linkage != Symbol::internal && variable.linkage != Symbol::weak) return false;
  return (has_initialiser && arch::is_compiler_table(variable.name)) ||
         arch::is_library_constant(variable.name, variable.size);
}

// A library's scalar that nothing names is a constexpr that the compiler did not drop.
void demote_unnamed_constants(Index& index) {
  constexpr uint64_t kLargestScalar = 16;
  if (index.is_indivisible) return;
  std::vector<bool> is_named(index.symbols.size());
  for (const Symbol& symbol : index.symbols) {
    for (const SymbolId id : symbol.references) is_named[id] = true;
  }
  for (size_t variable = 0; variable < index.variables.size(); ++variable) {
    const SymbolId id = index.variable_symbols[variable];
    Symbol& symbol = index.symbols[id];
    if (is_named[id] || symbol.linkage == Symbol::visible || symbol.size > kLargestScalar) continue;
    if (arch::is_from_library(symbol.name))
      symbol.is_state = index.variables[variable].is_state = false;
  }
}

class Indexer {
 public:
  explicit Indexer(Index& index)
      : index_(index), lexer_(index.text, index.name, 1), scanner_(index) {}

  void run() {
    read_preamble(lexer_, index_);
    while (lexer_.peek().kind != Token::end) read_statement();
  }

 private:
  void read_statement() {
    start_ = lexer_.peek();
    const Symbol::Linkage linkage = read_linkage();
    if (lexer_.accept(".align")) lexer_.expect_integer();  // it may stand before the state space
    const std::string_view word = lexer_.peek().text;
    if (word == ".entry" || word == ".func") return read_function(linkage);
    if (is_state_space(word)) return read_variables(linkage);
    if (word == ".alias") return read_alias();
    if (word == ".section") return read_section();
    if (word == ".file" || word == ".loc") return read_line_directive();
    if (word == ".version" || word == ".target") {
      fail_at(index_.name, start_.line,
              base::format("a second {}: two PTX files cannot be joined into one", word));
    }
    lexer_.expect(Token::directive, "a directive, such as .entry");
    index_.is_indivisible |= word != ".pragma";
    while (!lexer_.accept(";")) next_before("';'");
    index_.unowned_pieces.push_back(add_piece(Piece::other));
  }

  Symbol::Linkage read_linkage() {
    if (lexer_.accept(".extern")) return Symbol::external;
    if (lexer_.accept(".visible")) return Symbol::visible;
    return lexer_.accept(".weak") || lexer_.accept(".common") ? Symbol::weak : Symbol::internal;
  }

  Token next_before(std::string_view expected) {
    if (lexer_.peek().kind == Token::end) lexer_.fail_expecting(expected);
    return lexer_.next();
  }

  // From start_ to the last token taken.
  PieceId add_piece(Piece::Kind kind) {
    index_.pieces.push_back({kind, start_.line, {start_.begin(), lexer_.rest().data()}});
    return static_cast<PieceId>(index_.pieces.size() - 1);
  }

  SymbolId declare(std::string_view name, Symbol::Kind kind, Symbol::Linkage linkage) {
    const auto next_id = static_cast<SymbolId>(index_.symbols.size());
    const SymbolId id = index_.symbol_ids.try_emplace(name, next_id).first->second;
    if (id == next_id) {
      index_.symbols.push_back({.name = name, .kind = kind});
      scanner_.watch(name);
    }
    Symbol& symbol = index_.symbols[id];
    if (symbol.kind != kind) fail_twice(symbol, "declared as two kinds of thing");
    if (!symbol.is_defined) symbol.linkage = linkage;
    return id;
  }

  void define(SymbolId id) {
    Symbol& symbol = index_.symbols[id];
    if (symbol.is_defined) fail_twice(symbol, "defined twice");
    symbol.is_defined = true;
  }

  [[noreturn]] void fail_twice(const Symbol& symbol, std::string_view how) const {
    const uint32_t first =
        symbol.pieces.empty() ? start_.line : index_.pieces[symbol.pieces.back()].line;
    fail_at(index_.name, start_.line,
            base::format("'{}' is {}, here and on line {}", symbol.name, how, first));
  }

  void read_function(Symbol::Linkage linkage) {
    const Signature signature = read_signature(lexer_);
    const SymbolId id =
        declare(signature.name, signature.is_entry ? Symbol::kernel : Symbol::function, linkage);
    if (read_up_to_body(linkage)) {
      define(id);
      scanner_.scan_block(lexer_, id);
      if (signature.is_entry) add_kernel(id, signature);
    }
    index_.symbols[id].pieces.push_back(add_piece(Piece::function));
  }

  // False for a prototype. That needs no semicolon, so it also ends where a statement starts.
  bool read_up_to_body(Symbol::Linkage linkage) {
    constexpr std::string_view kStatements =
        ".entry .func .visible .extern .weak .common .align .alias .section .file";
    constexpr std::string_view kAfterPrototype = ".noreturn .abi_preserve .abi_preserve_control";
    bool is_understood = true;
    while (!lexer_.accept("{")) {
      const Token next = lexer_.peek();
      if (lexer_.accept(";") || is_one_of(next.text, kStatements) || is_state_space(next.text) ||
          (next.kind == Token::end && linkage == Symbol::external)) {
        index_.is_indivisible |= !is_understood;
        return false;
      }
      if (next_before("the function's body").text == ".pragma") {
        while (!lexer_.accept(";")) next_before("';'");
      } else {
        is_understood &= next.kind == Token::number || is_one_of(next.text, kAfterPrototype);
      }
    }
    return true;
  }

  void add_kernel(SymbolId id, const Signature& signature) {
    Kernel kernel{signature.name, start_.line, {}};
    kernel.parameters.reserve(signature.parameters.size());
    for (const Declared& parameter : signature.parameters) {
      const bool is_float = (parameter.type == "f32" || parameter.type == "f64") &&
                            parameter.size() == parameter.element_size;
      const bool is_integer =
          (parameter.type.starts_with('u') || parameter.type.starts_with('s')) &&
          parameter.size() == parameter.element_size;
      kernel.parameters.push_back(
          {parameter.name, parameter.size(), parameter.alignment, is_float, is_integer});
    }
    index_.symbols[id].kernel_index = static_cast<uint32_t>(index_.kernels.size());
    index_.kernels.push_back(std::move(kernel));
    index_.kernel_symbols.push_back(id);
  }

  void read_variables(Symbol::Linkage linkage) {
    const Declared first = read_declared(lexer_);
    std::vector<SymbolId> ids{read_variable(first, linkage)};
    while (lexer_.accept(","))
      ids.push_back(read_variable(read_next_declared(lexer_, first), linkage));
    lexer_.expect(";");
    // Variables of one statement stay together: the first has the text, and they form a ring.
    index_.symbols[ids[0]].pieces.push_back(add_piece(Piece::variable));
    for (size_t i = 0; ids.size() > 1 && i < ids.size(); ++i) {
      index_.symbols[ids[i]].references.push_back(ids[(i + 1) % ids.size()]);
    }
  }

  SymbolId read_variable(Declared declared, Symbol::Linkage linkage) {
    const SymbolId id = declare(declared.name, Symbol::variable, linkage);
    const bool has_initialiser = lexer_.accept("=");
    if (has_initialiser) read_initialiser(id, declared);
    index_.is_indivisible |= declared.range != 0;
    Symbol& symbol = index_.symbols[id];
    if (linkage == Symbol::external && symbol.is_defined) return id;
    symbol.space = declared.space;
    symbol.type = declared.type;
    symbol.size = declared.is_open && !has_initialiser ? 0 : declared.size();
    const bool is_memory = is_one_of(declared.space, "global const tex");
    symbol.is_state = is_memory && !is_compiler_constant(symbol, has_initialiser);
    if (linkage == Symbol::external) return id;
    define(id);
    if (is_memory && declared.range == 0) {
      index_.variables.push_back({symbol.name, start_.line, symbol.size, symbol.is_state});
      index_.variable_symbols.push_back(id);
    }
    return id;
  }

  void read_initialiser(SymbolId id, Declared& declared) {
    if (lexer_.accept("{")) {
      if (declared.is_open) declared.elements *= count_entries(lexer_);
      return scanner_.scan_block(lexer_, id);
    }
    while (!is_one_of(lexer_.peek().text, "; ,")) {
      const auto used = index_.symbol_ids.find(next_before("';'").text);
      if (used != index_.symbol_ids.end()) scanner_.add_reference(id, used->second, false);
    }
  }

  SymbolId read_function_name() {
    const Token name = lexer_.expect(Token::name, "a function's name");
    const auto found = index_.symbol_ids.find(name.text);
    if (found != index_.symbol_ids.end() && index_.symbols[found->second].kind == Symbol::function)
      return found->second;
    fail_at(index_.name, name.line, base::format("'{}' is not a declared function", name.text));
  }

  void read_alias() {
    lexer_.next();
    const SymbolId alias = read_function_name();
    lexer_.expect(",");
    scanner_.add_reference(alias, read_function_name(), true);
    lexer_.expect(";");
    define(alias);
    index_.symbols[alias].pieces.push_back(add_piece(Piece::other));
  }

  void read_line_directive() {
    if (lexer_.peek().text == ".loc") {
      read_loc(lexer_);
    } else {
      index_.source_files.insert(read_file_directive(lexer_));
    }
    index_.unowned_pieces.push_back(add_piece(Piece::file));
  }

  void read_section() {
    lexer_.next();
    const bool is_strings = lexer_.peek().text == ".debug_str";
    while (!lexer_.accept("{")) next_before("'{'");
    if (is_strings) return read_strings();
    index_.has_debug_sections |= lexer_.peek().text != "}";
    scanner_.scan_block(lexer_, std::nullopt);
    index_.unowned_pieces.push_back(add_piece(Piece::debug));
  }

  // Each labelled string is a piece, so that a cut takes only the names of its own inlined calls.
  void read_strings() {
    skip_to_label();
    index_.unowned_pieces.push_back(add_piece(Piece::strings));
    while (lexer_.peek().text != "}") {
      start_ = lexer_.next();
      skip_to_label();
      index_.string_ids.emplace(start_.text, add_piece(Piece::string));
    }
    start_ = lexer_.next();
    index_.unowned_pieces.push_back(add_piece(Piece::strings));
  }

  void skip_to_label() {
    while (lexer_.peek().text != "}") {
      const Token& token = lexer_.peek();
      if (token.kind == Token::name && *token.stop() == ':') return;
      if (next_before("'}'").kind != Token::number) continue;
      const std::string_view rest = lexer_.rest();
      size_t bytes = 0;  // "95,90,78" needs no tokens
      while (bytes < rest.size() && (is_digit(rest[bytes]) || rest[bytes] == ',')) ++bytes;
      lexer_.resume(rest.substr(bytes), lexer_.line());
    }
  }

  Index& index_;
  Lexer lexer_;
  Scanner scanner_;
  Token start_;  // of the statement being read
};

}  // namespace

void build_index(Index& index) {
  Indexer(index).run();
  demote_unnamed_constants(index);
}

}  // namespace anysm::ptx
