// Turns a Function back into PTX, and checks that this text would mean what the Function does.
#include <set>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "ptx/ir/function.hpp"

namespace anysm::ptx {

std::string print(const Function& function, Layout layout) {
  return print(function.statements(), layout);
}

std::string print(std::span<const Statement> statements, Layout layout) {
  std::string text;
  uint32_t line = statements.empty() ? 0 : statements[0].line;
  size_t depth = 0;
  for (const Statement& statement : statements) {
    if (statement.is_dropped || statement.text.empty()) continue;
    if (layout == Layout::readable) {
      if (statement.kind == Statement::close && depth > 0) --depth;
      text.append(text.empty() ? "" : "\n").append(2 * depth, ' ');
      if (statement.kind == Statement::open) ++depth;
    } else {
      for (; line < statement.line; ++line) text += '\n';
      const bool would_touch =
          statement.indent.empty() && !text.empty() && is_name_character(text.back());
      text += would_touch ? " " : statement.indent;
      if (!statement.is_added && statement.text.find('\n') != std::string_view::npos)
        line += count_lines(statement.text);
    }
    text += statement.text;
    if (statement.kind == Statement::label) text += ':';
  }
  return text;
}

void verify(const Function& function) {
  Names& names = function.names();
  std::set<const Name*> labels;
  uint32_t scope = 0;
  uint32_t line = 0;
  for (const Statement& statement : function.statements()) {
    const auto require = [&](bool holds, std::string_view fault) {
      if (holds) return;
      throw base::Error(ANYSM_ERROR_INTERNAL,
                        base::format("{}:{}: a pass left {}: {}", function.index().name,
                                     statement.line, fault, statement.text));
    };
    require(statement.line >= std::exchange(line, statement.line), "a line out of order");
    const bool opens = statement.kind == Statement::open;
    require((opens ? names.parent_of(statement.scope) : statement.scope) == scope,
            "code in the wrong scope");
    scope = statement.kind == Statement::close ? names.parent_of(scope) : statement.scope;
    require(scope == 0 || &statement != &function.statements().back(),
            "a brace that is never closed");
    if (!statement.is_added) continue;
    require(statement.name == nullptr || labels.insert(statement.name).second, "a label twice");
    const auto check_names = [&](const Operand& operand) {
      for (const Name* name : operand.names) {
        require(name->kind != Name::undeclared, "an undeclared name");
        require(names.find(name->text, statement) == name, "a name that another one hides");
      }
    };
    const Instruction& instruction = statement.instruction;
    if (instruction.guard != nullptr) check_names(*instruction.guard);
    std::ranges::for_each(instruction.operands, check_names);
  }
}

}  // namespace anysm::ptx
