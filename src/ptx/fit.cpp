#include "ptx/fit.hpp"

#include "ptx/characters.hpp"
#include "ptx/directives.hpp"
#include "ptx/lower/lower.hpp"
#include "ptx/scopes.hpp"
#include "ptx/source_lines.hpp"

namespace anysm::ptx {
namespace {

bool becomes_call(const Instruction& instruction) {
  if (instruction.opcode == "call") return true;
  if (!is_one_of(instruction.opcode, "div rem rcp sqrt rsqrt")) return false;
  if (instruction.has("f64")) return !instruction.has("ftz");
  return !instruction.has("approx") && !instruction.has("full");
}

bool mentions_subroutine(std::string_view lowered) {
  bool found = false;
  for_each_name(lowered, [&](std::string_view name) { found |= is_one_of(name, "div rem sqrt"); });
  return found;
}

class PieceFitter {
 public:
  PieceFitter(const Index& index, const Limits& limits, const Piece& piece, Fit& fit)
      : limits_(limits), code_(index, piece), fit_(fit), copied_(code_.text().data()) {}

  std::string run() {
    for (at_ = 0; at_ < code_.statements().size(); ++at_) {
      const Statement& statement = code_.statements()[at_];
      if (statement.kind == Statement::instruction) {
        fit_instruction(statement);
      } else if (statement.kind == Statement::loc) {
        fit_loc(statement);
      } else if (statement.kind != Statement::label) {
        fit_directive(statement);
      }
    }
    return std::move(output_.append(copied_, code_.text().data() + code_.text().size()));
  }

 private:
  void replace(std::string_view old_text, std::string_view new_text) {
    output_.append(copied_, old_text.data()).append(new_text).append(count_lines(old_text), '\n');
    copied_ = old_text.data() + old_text.size();
  }

  // True if the code may stay as it is.
  bool admit(const Requirement& requirement) {
    const std::optional<Needs> needs = limits_.admit(requirement);
    if (needs) fit_.needs.merge(*needs);
    return needs || limits_.is_proven();
  }

  void block(Obstacle::Kind kind, const Requirement& requirement, uint32_t line, std::string what) {
    if (fit_.obstacle && fit_.obstacle->kind <= kind) return;
    fit_.obstacle = {kind, requirement, 0, line, std::move(what), source_of(code_, at_)};
  }

  void fit_instruction(const Statement& statement) {
    parse_instruction(statement.text, statement.line, instruction_);
    fit_.needs_subroutines |= becomes_call(instruction_);
    const Requirement requirement = requirement_of(instruction_);
    fit_.is_for_volta |= requirement.sm.number >= 70;
    if (admit(requirement)) return;
    // A rule could drop a modifier whose meaning nobody here knows.
    const std::optional<Lowered> lowered = requirement.is_known ? try_rules() : std::nullopt;
    if (!lowered || !limits_.goal().lower) {
      const auto kind =
          lowered ? Obstacle::lowering_off : kind_of_lack(requirement, limits_.goal().sm);
      return block(kind, requirement, statement.line, mnemonic_of(instruction_));
    }
    replace(statement.text, lowered->text);
    fit_.rules.insert(lowered->rules.begin(), lowered->rules.end());
    fit_.needs.merge({limits_.floor().target, limits_.floor().isa, std::nullopt});
    fit_.needs_subroutines |= mentions_subroutine(lowered->text);
  }

  std::optional<Lowered> try_rules() {
    return lower(instruction_, {limits_.floor().target, limits_.floor().isa,
                                [this](std::string_view name) { return kind_of(name); }});
  }

  std::optional<NameKind> kind_of(std::string_view name) {
    if (!scopes_) scopes_.emplace(code_);
    if (const LocalName* const local = scopes_->find(name, at_)) {
      if (local->space.empty()) return std::nullopt;
      return NameKind{std::string(local->space), std::string(local->type)};
    }
    const Symbol* const symbol = code_.index().find(name);
    if (symbol == nullptr || symbol->kind != Symbol::variable) return std::nullopt;
    return NameKind{std::string(symbol->space), std::string(symbol->type)};
  }

  void fit_loc(const Statement& statement) {
    if (limits_.goal().drop_line_info) return replace(statement.text, "");
    const size_t comma = statement.text.find(',');
    if (comma == std::string_view::npos) return;
    if (!limits_.keeps_inlining()) return replace(statement.text.substr(comma), "");
    Lexer lexer = code_.lexer(statement);
    fit_.strings.emplace(read_loc(lexer).function_name);
  }

  void fit_directive(const Statement& statement) {
    fit_.shared_bytes += shared_bytes_of(code_, statement);
    if (limits_.is_proven()) return;
    for (const DirectiveUse& use : directive_uses(code_, statement)) {
      if (admit(use.requirement)) continue;
      if (use.is_optional) {
        replace(use.text, use.replacement);
      } else {
        block(kind_of_lack(use.requirement, limits_.goal().sm), use.requirement, use.line,
              std::string(use.text));
      }
    }
  }

  const Limits& limits_;
  const Code code_;
  Fit& fit_;
  std::optional<Scopes> scopes_;  // made when a rule first asks
  size_t at_ = 0;
  Instruction instruction_;
  std::string output_;
  const char* copied_;  // the text before this is in output_
};

}  // namespace

Fit fit_pieces(const Index& index, const Limits& limits, std::span<const PieceId> pieces) {
  Fit fit;
  for (const PieceId piece : pieces) {
    fit.texts.push_back(PieceFitter(index, limits, index.pieces[piece], fit).run());
  }
  return fit;
}

}  // namespace anysm::ptx
