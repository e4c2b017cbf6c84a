#pragma once

#include <algorithm>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/ir/opcodes.hpp"
#include "ptx/ir/requirements.hpp"

// A parsed instruction: its mnemonic, its typed operands, and what each name in them stands for.
// The Function that parsed it owns all that it points to.
namespace anysm::ptx {

enum class Space : uint8_t { none, reg, param, shared, global, constant, local, tex };

/// As PTX spells it, without the dot.
std::string_view space_name(Space space);
Space space_named(std::string_view name);

/// What a name stands for. Each register of `%r<9>` has one of its own.
struct Name {
  enum Kind : uint8_t { undeclared, special, label, local, symbol };

  /// The width of a register: 1 for a predicate, and 0 for anything that is no register.
  int register_bits() const;

  std::string_view text;  // "%tid.x" has its axis, and so has "%ntid.x"
  Kind kind = undeclared;
  Space space = Space::none;
  std::string_view type{};     // without the dot
  uint32_t scope = 0;          // of a local name or a label; 0 is the function's signature
  uint32_t origin = 0;         // that of the statement that declares it
  uint32_t number = 0;         // below Function::name_count()
  uint64_t range = 0;          // of `%r<9>` itself
  const Name* self = nullptr;  // so that an operand of one name needs no list
};

struct Operand {
  enum Kind : uint8_t {
    name,     // %r1, !%p1, %v.x
    number,   // an integer
    sum,      // table+8
    address,  // [%rd1+4]
    vector,   // {%f1, %f2}
    list,     // (%r1, %r2)
    pair,     // %r1|%p1, {%f1, %f2}|%p1
    sink,     // _
    other,    // a float, an expression, or syntax of the future
  };

  /// An address or a sum without its offset; any other operand as it is.
  const Operand& base() const { return kind == sum || kind == address ? parts[0] : *this; }
  /// Of an address or a sum; null if it has none.
  const Operand* offset() const {
    return &base() != this && parts.size() > 1 ? &parts[1] : nullptr;
  }
  /// The low 32 bits of a number.
  std::optional<uint32_t> word() const {
    return kind == number ? std::optional(static_cast<uint32_t>(value)) : std::nullopt;
  }
  /// The rules' templates take an operand as its text.
  operator std::string_view() const { return text; }  // NOLINT(google-explicit-constructor)

  std::string_view text;
  Kind kind = other;
  bool is_negated = false;
  uint64_t value = 0;
  std::span<const Name* const> names{};  // all that it has, in order
  std::span<const Operand> parts{};
};

/// An opcode with its modifiers. All instructions that spell them alike share one.
struct Mnemonic {
  bool has(std::string_view modifier) const {
    return std::find(modifiers.begin(), modifiers.end(), modifier) != modifiers.end();
  }
  /// "atom.global.add.f32", with no white space.
  std::string text() const;

  std::string spelling;
  Opcode opcode{};
  std::string_view opcode_text{};
  std::vector<std::string_view> modifiers{};  // "global", "add", "L2::128B"
  /// What requirement_of() has found, by all else that it looked at.
  mutable std::forward_list<std::pair<uint64_t, Requirement>> requirements{};
};

/// The mnemonics of one piece of work. Not thread-safe.
class Mnemonics {
 public:
  /// Removes the mnemonic that `text` starts with. Text that is no instruction gives an opcode that
  /// the table does not have.
  const Mnemonic& take(std::string_view& text);

 private:
  std::forward_list<Mnemonic> all_;
  std::unordered_map<std::string_view, const Mnemonic*> by_spelling_;
};

struct Instruction {
  bool is(Opcodes opcodes) const { return opcodes.has(mnemonic->opcode); }
  bool has(Trait trait) const { return (mnemonic->opcode.traits & trait) != 0; }
  bool has(std::string_view modifier) const { return mnemonic->has(modifier); }
  std::string_view opcode() const { return mnemonic->opcode_text; }
  const std::vector<std::string_view>& modifiers() const { return mnemonic->modifiers; }
  /// Whether it writes its first operand. No instruction writes another.
  bool has_result() const;
  bool is_guard_negated() const { return guard != nullptr && guard->is_negated; }

  const Mnemonic* mnemonic = nullptr;
  const Operand* guard = nullptr;
  std::span<const Operand> operands{};
  const Requirement* requirement = nullptr;
  uint32_t line = 0;
};

/// Removes the guard that an instruction starts with, and returns it without the `@`.
std::string_view take_guard(std::string_view& text);

}  // namespace anysm::ptx
