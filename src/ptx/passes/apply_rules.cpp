// The pass that hands each instruction that the goal lacks to the rules. Products and copies that
// do not depend on each other are gathered into runs first, which the rules lower as one.
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "ptx/passes/passes.hpp"
#include "ptx/passes/rules/shared_stores.hpp"

namespace anysm::ptx {
namespace {

const Requirement kTransactions{{90}, {8, 0}, "an mbarrier that counts transactions"};

bool becomes_call(const Instruction& instruction) {
  if (!instruction.has(may_be_called)) return instruction.is("call");
  if (instruction.has("f64")) return !instruction.has("ftz");
  return !instruction.has("approx") && !instruction.has("full");
}

// A run's sums, or the data of its copies, must all be in registers at once.
size_t longest_run(const Instruction& instruction) {
  if (instruction.guard != nullptr) return 1;
  if (instruction.is("mma")) return 32;
  if (instruction.is("wmma") && instruction.has("mma")) return 16;
  return instruction.is("cp") && (instruction.has("ca") || instruction.has("cg")) ? 16 : 1;
}

bool awaits_copies(const Instruction& instruction) {
  return instruction.is("mbarrier") || (instruction.is("cp") && !instruction.has("commit_group") &&
                                        longest_run(instruction) == 1);
}

// Ampere's mbarrier counts no transactions, so code that does gets anysm's own in all instructions.
// A kernel without calls decides by itself. Other functions may share a barrier, so their module
// decides; and in a link none can.
bool needs_plain_barriers(const Fitting& fitting) {
  const Function& function = fitting.code.function;
  const int sm = fitting.limits.goal().sm.number;
  if (sm < 80 || sm >= 90 || function.text().find("mbarrier") == std::string::npos) return false;
  const bool is_alone =
      function.is_kernel() && std::ranges::none_of(function.statements(), [](const Statement& one) {
        return one.kind == Statement::operation && one.instruction.is("call");
      });
  if (!is_alone && fitting.is_linked) return false;
  const std::string& text = is_alone ? function.text() : function.index().text;
  return text.find("complete_tx") != std::string::npos ||
         text.find(".expect_tx") != std::string::npos;
}

// Instructions that are lowered together, at the place of the last. The earlier ones are moved down
// to it, so the run ends at whatever they must not pass.
struct Run {
  bool may_pass(const Instruction& other) const {
    if (instructions.empty()) return true;
    if (other.has(Trait(ends_block | is_barrier)) || other.is("call")) return false;
    if (instructions[0].is("cp") && awaits_copies(other)) return false;
    for (const Operand& operand : other.operands) {
      const bool writes = &operand == other.operands.data() && other.has_result();
      for (const Name* name : operand.names) {
        if (written.contains(name) || (writes && read.contains(name))) return false;
      }
    }
    return true;
  }

  // Given that they may pass all before it.
  bool may_take(const Function& function, const Statement& next) const {
    if (instructions.empty()) return true;
    if (instructions[0].mnemonic != next.instruction.mnemonic ||
        instructions.size() >= longest_run(next.instruction))
      return false;
    const auto means_the_same = [&](const Name* name) {
      return function.names().find(name->text, next) == name;
    };
    return std::ranges::all_of(read, means_the_same) &&
           std::ranges::all_of(written, means_the_same);
  }

  void add(const Instruction& instruction, size_t statement) {
    instructions.push_back(instruction);
    statements.push_back(statement);
    for (const Operand& operand : instruction.operands) {
      const bool writes = &operand == instruction.operands.data() && instruction.has_result();
      (writes ? written : read).insert(operand.names.begin(), operand.names.end());
    }
  }

  std::vector<Instruction> instructions;
  std::vector<size_t> statements;
  std::unordered_set<const Name*> read;
  std::unordered_set<const Name*> written;
};

class RuleApplier {
 public:
  explicit RuleApplier(Fitting& fitting)
      : fitting_(fitting),
        function_(fitting.code.function),
        limits_(fitting.limits),
        report_(fitting.report),
        has_plain_barriers_(needs_plain_barriers(fitting)) {}

  void run() {
    for (size_t at = 0; at < function_.statements().size(); ++at) {
      const Statement& statement = function_.statements()[at];
      if (statement.kind == Statement::operation) take(statement, at);
      if (statement.kind == Statement::label) end_runs();
    }
    end_runs();
    lower_runs();
    function_.splice(std::move(splices_));
  }

 private:
  void take(const Statement& statement, size_t at) {
    const Instruction& instruction = statement.instruction;
    report_.needs_subroutines |= becomes_call(instruction);
    for (Run& run : runs_) {
      if (!run.may_pass(instruction)) end(run);
    }
    report_.has_unknown_instruction |= !instruction.requirement->is_known;
    const auto [is_admitted, is_new] = admitted_.try_emplace(instruction.requirement);
    if (is_new) is_admitted->second = fitting_.admit(*instruction.requirement);
    const bool may_race =
        fitting_.demands.narrow_stores_are_atomic && is_narrow_shared_store(instruction);
    const bool must_be_plain = (fitting_.spill != nullptr && hides_shared_accesses(instruction)) ||
                               (has_plain_barriers_ && uses_mbarrier(instruction));
    if (is_admitted->second && !may_race && !must_be_plain) return;
    if (longest_run(instruction) == 1) return lower_together({&instruction, 1}, {&at, 1});
    Run& run = runs_[instruction.is("cp") ? 0 : 1];
    if (!run.may_take(function_, statement)) end(run);
    run.add(instruction, at);
  }

  void end(Run& run) {
    if (run.instructions.empty()) return;
    ended_.push_back({std::move(run.instructions), std::move(run.statements), {}, {}});
    run = {};
  }

  void lower_runs() {
    constexpr size_t kManyTimes = 8;
    const auto shape = [](const Run& run) {
      return std::pair(run.instructions[0].mnemonic, run.instructions.size());
    };
    std::map<std::pair<const Mnemonic*, size_t>, size_t> times;
    for (const Run& run : ended_) ++times[shape(run)];
    // In code that is to be linked or debugged, calls pass values through memory.
    const bool calls_are_cheap = !fitting_.is_linked && !function_.index().has_debug_sections;
    Subroutines subroutines;
    for (const Run& run : ended_) {
      const bool may_call = calls_are_cheap && times[shape(run)] >= kManyTimes;
      lower_together(run.instructions, run.statements, may_call ? &subroutines : nullptr);
    }
    for (auto& [name, definition] : subroutines) report_.declarations.insert(std::move(definition));
  }

  void end_runs() {
    for (Run& run : runs_) end(run);
  }

  void lower_together(std::span<const Instruction> run, std::span<const size_t> statements,
                      Subroutines* subroutines = nullptr) {
    const Requirement& requirement = *run[0].requirement;
    // A rule could drop a modifier whose meaning nobody here knows.
    std::optional<Lowered> lowered = requirement.is_known
                                         ? lower(run, function_.statements()[statements.back()],
                                                 context_for(run[0], subroutines))
                                         : std::nullopt;
    // The pass that spills refuses it, and says why.
    if (!lowered && fitting_.spill != nullptr && hides_shared_accesses(run[0])) return;
    const Obstacle::Kind lack = kind_of_lack(requirement, limits_.goal().sm);
    report_.is_limited_by_isa |= lack == Obstacle::isa && !admitted_.at(&requirement);
    const Obstacle::Kind kind = lowered ? Obstacle::lowered : lack;
    if (!report_.obstacle ||
        std::pair(kind, run[0].line) < std::pair(report_.obstacle->kind, report_.obstacle->line))
      report_.add(fitting_.obstacle(
          kind, has_plain_barriers_ && uses_mbarrier(run[0]) ? kTransactions : requirement,
          statements[0], run[0].mnemonic->text()));
    if (!lowered) return;

    report_.rules.merge(lowered->rules);
    report_.header.merge({limits_.floor().target, limits_.floor().isa, std::nullopt});
    fitting_.admit(lowered->requirement);
    fitting_.supports |= lowered->supports;
    for (const Statement& added : lowered->statements)
      report_.needs_subroutines |=
          added.kind == Statement::operation && becomes_call(added.instruction);
    for (const size_t statement : statements) splices_.push_back({statement, statement + 1});
    splices_.back().statements = std::move(lowered->statements);
  }

  // Rules write for the lowest header, so as not to raise it. But tensor cores are worth a higher
  // one, and an mbarrier must be the GPU's own in all instructions or in none.
  LowerContext context_for(const Instruction& instruction, Subroutines* subroutines) const {
    const bool uses_all =
        instruction.is("mma wmma") || instruction.has("bulk") || uses_mbarrier(instruction);
    const Header header = uses_all ? limits_.ceiling() : limits_.floor();
    LowerContext context{.function = function_,
                         .sm = header.target,
                         .isa = header.isa,
                         .subroutines = subroutines,
                         .needs_plain_accesses = fitting_.spill != nullptr,
                         .needs_plain_barriers = has_plain_barriers_};
    const int fragment_sm = std::max(function_.index().target.number, limits_.goal().sm.number);
    if (fragment_sm >= 70) context.fragment_sm = fragment_sm;
    return context;
  }

  Fitting& fitting_;
  Function& function_;
  const Limits& limits_;
  Report& report_;
  bool has_plain_barriers_;
  std::unordered_map<const Requirement*, bool> admitted_;
  std::array<Run, 2> runs_;  // of copies, and of products
  std::vector<Run> ended_;
  std::vector<Splice> splices_;
};

}  // namespace

void apply_rules(Fitting& fitting) { RuleApplier(fitting).run(); }

}  // namespace anysm::ptx
