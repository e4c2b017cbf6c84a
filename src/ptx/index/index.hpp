#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/index/module.hpp"

// What one pass over a module finds. Only this layer sees it.
namespace anysm::ptx {

using SymbolId = uint32_t;
using PieceId = uint32_t;

/// A stretch of text at module scope, which is kept or cut as a whole.
struct Piece {
  enum Kind : uint8_t {
    version,
    target,
    function,  // a prototype or a definition
    variable,
    other,  // .address_size, .pragma, .alias, and directives of the future
    file,
    strings,  // the .debug_str section without its labelled strings
    string,
    debug,  // any other section
  };
  bool has_body() const { return kind == function && text.ends_with('}'); }

  Kind kind = other;
  uint32_t line = 0;
  std::string_view text;
};

struct Symbol {
  enum Kind : uint8_t { kernel, function, variable };
  enum Linkage : uint8_t { internal, external, visible, weak };

  std::string_view name;
  Kind kind = function;
  Linkage linkage = internal;
  bool is_defined = false;
  /// Copies of it in two units would not be one thing: a variable that may be written, or a
  /// function that declares one.
  bool is_state = false;
  bool takes_function_address = false;
  bool calls_indirectly = false;
  bool is_address_taken = false;
  bool is_named = false;      // by any body or initialiser
  uint32_t kernel_index = 0;  // of a kernel, in Index::kernels
  std::string_view space;     // of a variable
  std::string_view type;      // of a variable
  uint64_t size = 0;          // of a variable
  std::vector<PieceId> pieces;
  /// The symbols that it names. A local name that hides a symbol counts too, which is safe.
  std::vector<SymbolId> references;
};

struct Index {
  std::string text;
  std::string name;
  bool is_from_source = false;
  arch::Isa isa;
  arch::Sm target;
  std::vector<std::string_view> target_options;  // "debug", "texmode_independent"

  std::vector<Piece> pieces;
  std::vector<PieceId> unowned_pieces;  // those that belong to no symbol, but for strings
  std::vector<Symbol> symbols;
  std::unordered_map<std::string_view, SymbolId> symbol_ids;
  std::unordered_map<std::string_view, PieceId> string_ids;
  std::unordered_map<uint64_t, std::string_view> source_files;

  std::vector<Kernel> kernels;
  std::vector<SymbolId> kernel_symbols;

  std::vector<Variable> variables;
  std::vector<SymbolId> variable_symbols;

  /// Sections that describe every symbol, so that none can go while they stay.
  bool has_debug_sections = false;
  /// It has a construct whose references the index cannot follow.
  bool is_indivisible = false;
  /// The first call into OptiX, if any.
  std::string_view optix_call;
  uint32_t optix_line = 0;

  const Symbol* find(std::string_view symbol) const;
  /// The roots and all that they refer to, each once, the roots first.
  std::vector<SymbolId> reach(std::span<const SymbolId> roots) const;
  /// The functions and variables that another module may link to.
  std::vector<SymbolId> linkable() const;
};

/// Fills in all but `text`, `name` and `is_from_source`.
void build_index(Index& index);

}  // namespace anysm::ptx
