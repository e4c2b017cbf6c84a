// The passes for all that is not an instruction: line information, hints, and the attributes of
// functions and variables.
#include "base/strings.hpp"
#include "ptx/index/source_lines.hpp"
#include "ptx/ir/directives.hpp"
#include "ptx/passes/passes.hpp"

namespace anysm::ptx {

void fit_line_info(Fitting& fitting) {
  Function& function = fitting.code.function;
  for (size_t at = 0; at < function.statements().size(); ++at) {
    const Statement& statement = function.statements()[at];
    if (statement.kind != Statement::loc) continue;
    const size_t comma = statement.text.find(',');
    if (fitting.limits.goal().drop_line_info) {
      function.drop(at);
    } else if (comma != std::string_view::npos && !fitting.limits.keeps_inlining()) {
      function.respell(at, statement.text.substr(0, comma));
    } else if (comma != std::string_view::npos) {
      Lexer lexer = function.lexer(statement);
      fitting.report.strings.emplace(read_loc(lexer).function_name);
    }
  }
}

void fit_directives(Fitting& fitting) {
  if (fitting.limits.is_proven()) return;
  Function& function = fitting.code.function;
  for (size_t at = 0; at < function.statements().size(); ++at) {
    const Statement& statement = function.statements()[at];
    if (statement.kind != Statement::head && statement.kind != Statement::directive) continue;
    std::string text;
    const char* copied = statement.text.data();
    for (const DirectiveUse& use : directive_uses(function, statement)) {
      if (fitting.admit(use.requirement)) continue;
      if (use.is_optional) {
        text.append(copied, use.text.data())
            .append(use.replacement)
            .append(count_lines(use.text), '\n');
        copied = use.text.data() + use.text.size();
        continue;
      }
      Obstacle found = fitting.obstacle(kind_of_lack(use.requirement, fitting.limits.goal().sm),
                                        use.requirement, at, std::string(use.text));
      found.line = use.line;
      fitting.report.is_limited_by_isa |= found.kind == Obstacle::isa;
      fitting.report.add(std::move(found));
    }
    if (copied == statement.text.data()) continue;
    text.append(copied, statement.text.data() + statement.text.size());
    function.respell(at, trim_spaces(text));
  }
}

// Twins and lowered kernels need more registers, which must not keep their blocks from launching.
void limit_block(Fitting& fitting) {
  Function& function = fitting.code.function;
  if (!fitting.has_body || !function.is_kernel()) return;
  const std::string_view head = function.statements()[0].text;
  for (const char* bound : {".maxntid", ".reqntid", ".maxnreg"}) {
    if (head.find(bound) != std::string_view::npos) return;
  }
  const Goal& goal = fitting.limits.goal();
  const auto limit = goal.block_limits.find(function.signature().name);
  const unsigned threads = limit != goal.block_limits.end() ? limit->second : goal.spilling_threads;
  fitting.report.lacks_block_limit = threads == 0;
  if (threads != 0) function.respell(0, base::format("{} .maxntid {}", head, threads));
}

}  // namespace anysm::ptx
