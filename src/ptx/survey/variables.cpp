#include "ptx/survey/variables.hpp"

#include <unordered_map>
#include <unordered_set>

#include "ptx/ir/function.hpp"

namespace anysm::ptx {
namespace {

// Follows the addresses of one function's variables through its registers, in any order of its
// instructions.
class AddressUses {
 public:
  explicit AddressUses(const Function& function) {
    for (const Statement& statement : function.statements()) {
      if (statement.kind != Statement::operation) continue;
      const Instruction& instruction = statement.instruction;
      for (const Operand& operand :
           instruction.operands.subspan(instruction.has_result() ? 1 : 0)) {
        for (const Name* name : operand.names) {
          readers_[name].push_back(&instruction);
          if (name->kind == Name::symbol) symbols_.insert(name);
        }
      }
    }
  }

  const std::unordered_set<const Name*>& symbols() const { return symbols_; }

  bool only_loads_from(const Name* variable) {
    std::unordered_set<const Name*> seen{variable};
    for (std::vector<const Name*> holders{variable}; !holders.empty();) {
      const std::vector<const Instruction*>& readers = readers_[holders.back()];
      holders.pop_back();
      for (const Instruction* reader : readers) {
        if (reader->is("ld ldu prefetch setp isspacep")) continue;
        if (!reader->is("mov cvta cvt add sub mad selp and or")) return false;
        for (const Name* result : reader->operands[0].names) {
          if (result->scope == 0) return false;  // the function returns it
          if (seen.insert(result).second) holders.push_back(result);
        }
      }
    }
    return true;
  }

 private:
  std::unordered_map<const Name*, std::vector<const Instruction*>> readers_;
  std::unordered_set<const Name*> symbols_;
};

}  // namespace

std::set<std::string_view> unwritten_variables(const Module& module) {
  const Index& index = module.index();
  std::set<std::string_view> unwritten;
  for (const Variable& variable : module.variables()) {
    if (variable.is_state && !index.is_indivisible) unwritten.insert(variable.name);
  }
  const auto is_in_question = [&](const Symbol& symbol) {
    return symbol.space != "const" && unwritten.contains(symbol.name);
  };
  Mnemonics mnemonics;
  for (const Symbol& user : index.symbols) {
    std::vector<std::string_view> named;
    for (const SymbolId id : user.references) {
      if (is_in_question(index.symbols[id])) named.push_back(index.symbols[id].name);
    }
    if (named.empty()) continue;
    // A variable that has another's address lets any code reach that one.
    std::set<std::string_view> only_read;
    for (const PieceId id : user.pieces) {
      if (!index.pieces[id].has_body()) continue;
      const Function function(index, index.pieces[id], mnemonics);
      AddressUses uses(function);
      for (const Name* name : uses.symbols()) {
        const auto known = unwritten.find(name->text);
        if (known != unwritten.end() && uses.only_loads_from(name)) only_read.insert(*known);
      }
    }
    for (const std::string_view name : named) {
      if (!only_read.contains(name)) unwritten.erase(name);
    }
  }
  return unwritten;
}

}  // namespace anysm::ptx
