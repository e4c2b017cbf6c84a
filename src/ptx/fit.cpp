#include "ptx/fit.hpp"

#include <algorithm>
#include <array>

#include "ptx/index/characters.hpp"
#include "ptx/index/source_lines.hpp"
#include "ptx/ir/directives.hpp"
#include "ptx/ir/scopes.hpp"
#include "ptx/passes/rules/addresses.hpp"
#include "ptx/passes/rules/lower.hpp"
#include "ptx/passes/rules/shared_stores.hpp"
#include "ptx/passes/runs.hpp"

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
      : limits_(limits), code_(index, piece), fit_(fit) {}

  std::string run(const Repairs& repairs) {
    narrow_stores_are_atomic_ = repairs.narrow_stores_are_atomic;
    for (const Edit& edit : repairs.edits) make(edit);
    for (at_ = 0; at_ < code_.statements().size(); ++at_) {
      const Statement& statement = code_.statements()[at_];
      if (statement.kind == Statement::instruction) {
        fit_instruction(statement);
      } else if (statement.kind == Statement::loc) {
        fit_loc(statement);
      } else if (statement.kind == Statement::label) {
        end_runs();
      } else {
        fit_directive(statement);
      }
    }
    end_runs();
    if (needs_parameters_) make({Edit::body_start, 0, copy_of_parameters(code_)});
    return changed_text();
  }

 private:
  struct Change {
    std::string_view old_text;
    std::string new_text;
  };

  void replace(std::string_view old_text, std::string_view new_text) {
    changes_.push_back({old_text, std::string(new_text)});
  }

  void make(const Edit& edit) {
    const std::string_view all = code_.text();
    std::string_view text = code_.statements()[edit.statement].text;
    if (code_.statements()[edit.statement].kind == Statement::label)
      text = {text.data(), all.data() + all.find(':', text.data() - all.data()) + 1};
    const size_t body = code_.statements()[0].text.size() + 1;
    replace(edit.place == Edit::body_start ? all.substr(body, 0)
            : edit.place == Edit::body_end ? all.substr(all.size() - 1, 0)
            : edit.place == Edit::before   ? text.substr(0, 0)
            : edit.place == Edit::after    ? text.substr(text.size())
                                           : text,
            edit.text);
  }

  std::string changed_text() {
    std::stable_sort(changes_.begin(), changes_.end(), [](const Change& a, const Change& b) {
      return std::pair(a.old_text.data(), a.old_text.size()) <
             std::pair(b.old_text.data(), b.old_text.size());
    });
    std::string output;
    const char* copied = code_.text().data();
    for (const auto& [old_text, new_text] : changes_) {
      output.append(copied, old_text.data()).append(new_text).append(count_lines(old_text), '\n');
      copied = old_text.data() + old_text.size();
    }
    return std::move(output.append(copied, code_.text().data() + code_.text().size()));
  }

  // True if the code may stay as it is.
  bool admit(const Requirement& requirement) {
    const std::optional<Needs> needs = limits_.admit(requirement);
    if (needs) fit_.needs.merge(*needs);
    return needs || limits_.is_proven();
  }

  void block(Obstacle::Kind kind, const Requirement& requirement, uint32_t line, std::string what,
             size_t statement) {
    if (fit_.obstacle &&
        std::pair(fit_.obstacle->kind, fit_.obstacle->line) <= std::pair(kind, line))
      return;
    fit_.obstacle = {kind, requirement, 0, line, std::move(what), source_of(code_, statement)};
  }

  void fit_instruction(const Statement& statement) {
    parse_instruction(statement.text, statement.line, instruction_);
    fit_.needs_subroutines |= becomes_call(instruction_);
    const Requirement requirement = requirement_of(instruction_, code_.index().target);
    fit_.is_for_volta |= requirement.sm.number >= 70;
    for (Run& run : runs_) {
      if (!run.may_pass(instruction_)) end(run);
    }
    note_shared_memory_use();
    const bool may_race = narrow_stores_are_atomic_ && is_narrow_shared_store(instruction_);
    if (!may_race && admit(requirement)) return;
    if (longest_run(instruction_) == 1) return lower_together({&instruction_, 1}, {&at_, 1});
    Run& run = runs_[instruction_.opcode == "cp" ? 0 : 1];
    if (!run.may_take(instruction_, at_, scopes())) end(run);
    run.add(instruction_, at_);
  }

  void note_shared_memory_use() {
    const Instruction& at = instruction_;
    const auto is_shared = [&] { return at.has("shared") || at.has("shared::cta"); };
    if (at.opcode == "cvta") fit_.has_generic_shared_pointer |= is_shared() && !at.has("to");
    if ((at.opcode != "atom" && at.opcode != "red") || at.has("global")) return;
    if (!at.has("f16") && !at.has("bf16") && !at.has("b16")) return;
    (is_shared() ? fit_.has_narrow_shared_atomic : fit_.has_narrow_generic_atomic) = true;
  }

  void end(Run& run) {
    if (!run.is_empty()) lower_together(run.instructions(), run.statements());
    run = {};
  }

  void end_runs() {
    for (Run& run : runs_) end(run);
  }

  void lower_together(std::span<const Instruction> run, std::span<const size_t> statements) {
    const Requirement requirement = requirement_of(run[0], code_.index().target);
    // A rule could drop a modifier whose meaning nobody here knows.
    const std::optional<Lowered> lowered =
        requirement.is_known ? lower(run, context_for(run[0], statements.back())) : std::nullopt;
    if (!lowered || !limits_.goal().lower) {
      const auto kind =
          lowered ? Obstacle::lowering_off : kind_of_lack(requirement, limits_.goal().sm);
      return block(kind, requirement, run[0].line, mnemonic_of(run[0]), statements[0]);
    }
    for (const size_t statement : statements)
      replace(code_.statements()[statement].text,
              statement == statements.back() ? lowered->text : "");
    fit_.rules.insert(lowered->rules.begin(), lowered->rules.end());
    fit_.needs.merge({limits_.floor().target, limits_.floor().isa, std::nullopt});
    admit(lowered->requirement);
    fit_.needs_subroutines |= mentions_subroutine(lowered->text);
    needs_parameters_ |= std::ranges::count(lowered->rules, kParameterRule) != 0;
  }

  // Rules write for the lowest header, so as not to raise it. But tensor cores are worth a higher
  // one, and an mbarrier must be the GPU's own in all instructions or in none.
  LowerContext context_for(const Instruction& instruction, size_t statement) {
    const bool uses_all =
        is_one_of(instruction.opcode, "mma wmma mbarrier") || instruction.has("mbarrier");
    const Header header = uses_all ? limits_.ceiling() : limits_.floor();
    const int fragment_sm = std::max(code_.index().target.number, limits_.goal().sm.number);
    return {header.target, header.isa,
            [this, statement](std::string_view name) { return kind_of(name, statement); },
            code_.lexer(code_.statements()[0]).accept(".entry"),
            fragment_sm >= 70 ? fragment_sm : LowerContext().fragment_sm};
  }

  const Scopes& scopes() {
    if (!scopes_) scopes_.emplace(code_);
    return *scopes_;
  }

  std::optional<NameKind> kind_of(std::string_view name, size_t statement) {
    if (const LocalName* const local = scopes().find(name, statement)) {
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
              std::string(use.text), at_);
      }
    }
  }

  const Limits& limits_;
  const Code code_;
  Fit& fit_;
  std::optional<Scopes> scopes_;  // made when a rule first asks
  size_t at_ = 0;
  Instruction instruction_;
  std::array<Run, 2> runs_;  // of copies, and of products
  std::vector<Change> changes_;
  bool needs_parameters_ = false;
  bool narrow_stores_are_atomic_ = false;
};

}  // namespace

Fit fit_pieces(const Index& index, const Limits& limits, std::span<const PieceId> pieces,
               const Repairs& repairs) {
  Fit fit;
  for (const PieceId piece : pieces) {
    const bool has_body = index.pieces[piece].text.ends_with('}');
    fit.texts.push_back(
        PieceFitter(index, limits, index.pieces[piece], fit).run(has_body ? repairs : Repairs()));
  }
  return fit;
}

}  // namespace anysm::ptx
