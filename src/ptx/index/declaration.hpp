#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ptx/index/lexer.hpp"

// The grammar of variables and functions, at any scope. Attributes that it does not know are
// skipped, and left for the assembler to judge.
namespace anysm::ptx {

/// One variable: `.shared .align 4 .b8 tile[400]`.
struct Declared {
  std::string_view space;  // without the dot
  std::string_view type;   // without the dot
  std::string_view name;
  uint64_t element_size = 0;  // 0 for predicates and textures
  uint64_t elements = 1;      // an open first dimension counts as 1
  uint32_t alignment = 0;
  bool is_open = false;  // `name[]`
  uint64_t range = 0;    // 9 for `%r<9>`, which declares %r0 to %r8

  uint64_t size() const;
};

struct Signature {
  bool is_entry = false;
  std::string_view name;
  std::vector<Declared> results;
  std::vector<Declared> parameters;
};

bool is_state_space(std::string_view directive);
/// Reads from the state space to the end of the first name and its dimensions.
Declared read_declared(Lexer& lexer);
/// Reads a name and its dimensions after a comma; the rest is as in `first`.
Declared read_next_declared(Lexer& lexer, Declared first);
/// Reads a whole statement that has no linkage. Initialisers are skipped.
std::vector<Declared> read_declarations(Lexer& lexer);
/// Reads from `.entry` or `.func` to the end of the parameters.
Signature read_signature(Lexer& lexer);
/// The bytes that a kernel's parameters take, with their padding.
uint64_t parameter_bytes(const Signature& signature);

}  // namespace anysm::ptx
