#include "ptx/ir/requirements.hpp"

#include <algorithm>
#include <bitset>
#include <unordered_map>

#include "ptx/index/characters.hpp"
#include "ptx/ir/requirement_rows.hpp"

namespace anysm::ptx {
namespace {

using ModifierSet = std::bitset<512>;

struct PatternTerm {
  ModifierSet any_of;
  bool is_negated = false;
};

struct CompiledRow {
  const RequirementRow* row;
  std::vector<PatternTerm> terms;

  bool matches(const ModifierSet& modifiers) const {
    return std::all_of(terms.begin(), terms.end(), [&](const PatternTerm& term) {
      return (term.any_of & modifiers).any() != term.is_negated;
    });
  }
};

// The rows, with their patterns turned into sets of bits.
struct RequirementTable {
  std::unordered_map<std::string_view, size_t> bits;
  std::unordered_map<std::string_view, std::vector<CompiledRow>> by_opcode;
  std::vector<CompiledRow> for_any;

  RequirementTable() {
    for (std::string_view words = plain_modifiers(); !words.empty();) bit_for(take_word(words));
    for (std::string_view words = plain_opcodes(); !words.empty();) by_opcode[take_word(words)];
    for (const RequirementRow& row : requirement_rows()) {
      const CompiledRow compiled = compile(row);
      for (std::string_view opcodes = row.opcodes; !opcodes.empty();) {
        const std::string_view opcode = take_word(opcodes);
        (opcode == "*" ? for_any : by_opcode[opcode]).push_back(compiled);
      }
    }
  }

  size_t bit_for(std::string_view modifier) {
    return bits.try_emplace(modifier, bits.size()).first->second;
  }

  CompiledRow compile(const RequirementRow& row) {
    CompiledRow compiled{&row, {}};
    for (std::string_view terms = row.pattern; !terms.empty();) {
      std::string_view choices = take_word(terms);
      PatternTerm& term = compiled.terms.emplace_back();
      term.is_negated = choices.starts_with('!');
      if (term.is_negated) choices.remove_prefix(1);
      while (!choices.empty()) term.any_of.set(bit_for(take_word(choices, '|')));
    }
    return compiled;
  }

  // False if the table does not know the modifier.
  bool add(std::string_view modifier, ModifierSet& set) const {
    const auto found = bits.find(modifier);
    if (found != bits.end()) set.set(found->second);
    return found != bits.end();
  }
};

const RequirementTable& requirement_table() {
  static const auto* const table = new RequirementTable;  // workers may use it during exit
  return *table;
}

// "m64n8k16", or one of the many "collector::a::fill".
bool is_matrix_modifier(std::string_view word) {
  return word.starts_with("collector::") ||
         (word.size() > 3 && word[0] == 'm' &&
          word.find_first_not_of("mnk0123456789") == std::string_view::npos);
}

void add_operand_facts(const Instruction& instruction, const RequirementTable& table,
                       ModifierSet& set) {
  const std::vector<std::string_view>& operands = instruction.operands;
  if (operands.empty()) return;
  if (operands.size() >= 3 && operands.size() <= 6) {
    const char count[] = {'#', static_cast<char>('0' + operands.size())};
    table.add({count, 2}, set);
  }
  if (operands[0].find('|') != std::string_view::npos) table.add("#paired", set);
  if (operands[0] == "_") table.add("#sink", set);
  if (operands.size() > 1 && operands[1].ends_with(".unified")) table.add("#unified", set);
  if (operands.size() > 3 &&
      (operands[3].starts_with("%p") || operands[3] == "p" || operands[3].starts_with('!')))
    table.add("#ignore", set);
  const std::string_view last = instruction.modifiers.empty() ? "" : instruction.modifiers.back();
  if (last == "bf16") table.add("#from-bf16", set);
  if (last == "bf16x2") table.add("#from-bf16x2", set);
  if (last == "f16x2") table.add("#from-f16x2", set);
}

void raise_requirement(Requirement& requirement, int sm, int isa, std::string_view feature) {
  if (sm > requirement.sm.number) {
    requirement.sm = {sm};
    requirement.feature = feature;
  }
  requirement.isa = std::max(requirement.isa, arch::Isa{isa / 10, isa % 10});
}

void apply_rows(const std::vector<CompiledRow>& rows, const ModifierSet& modifiers,
                std::string_view opcode, Requirement& requirement) {
  for (const CompiledRow& compiled : rows) {
    if (!compiled.matches(modifiers)) continue;
    const RequirementRow& row = *compiled.row;
    raise_requirement(requirement, row.sm, row.isa, row.feature.empty() ? opcode : row.feature);
    if (!row.only_on.empty()) requirement.only_on = row.only_on;
  }
}

void apply_special_registers(std::string_view operand, Requirement& requirement) {
  constexpr size_t kShortest = 7;
  if (operand.size() < kShortest) return;
  for_each_name(operand, [&](std::string_view name) {
    for (const SpecialRegisterRow& row : special_register_rows()) {
      if (!name.starts_with(row.prefix)) continue;
      raise_requirement(requirement, row.sm, row.isa,
                        row.feature.empty() ? row.prefix : row.feature);
    }
  });
}

}  // namespace

Requirement requirement_of(const Instruction& instruction) {
  const RequirementTable& table = requirement_table();
  Requirement requirement;
  ModifierSet modifiers;
  for (const std::string_view modifier : instruction.modifiers) {
    if (!table.add(modifier, modifiers) && !is_matrix_modifier(modifier))
      requirement.is_known = false;
  }
  add_operand_facts(instruction, table, modifiers);
  if (const auto rows = table.by_opcode.find(instruction.opcode); rows != table.by_opcode.end()) {
    apply_rows(rows->second, modifiers, rows->first, requirement);
  } else {
    requirement.is_known = false;
  }
  apply_rows(table.for_any, modifiers, {}, requirement);
  for (const std::string_view operand : instruction.operands)
    apply_special_registers(operand, requirement);
  return requirement;
}

Requirement requirement_of(const Instruction& instruction, arch::Sm target) {
  Requirement requirement = requirement_of(instruction);
  const auto changed_in = [&](int sm, std::string_view what) {
    if (target.number >= sm) raise_requirement(requirement, sm, 0, what);
  };
  if (instruction.opcode == "wmma") {
    constexpr std::string_view kLayout = "the fragment layout of its wmma";
    changed_in(75, kLayout);
    if (instruction.has("m8n32k16") && instruction.has("s32")) changed_in(80, kLayout);
  } else if (instruction.opcode == "ldmatrix" && !instruction.has("x4")) {
    changed_in(80, "ldmatrix that ignores the addresses of unused lanes");
  }
  return requirement;
}

std::optional<arch::Sm> specific_target(const Requirement& requirement, arch::Sm gpu,
                                        arch::Isa isa) {
  const auto can_name = [&](arch::Sm sm) {
    return arch::lowest_isa(sm).value_or(arch::Isa{999, 0}) <= isa;
  };
  const arch::Cuda release = arch::first_release_with(isa);
  for (std::string_view targets = requirement.only_on; !targets.empty();) {
    const arch::Sm listed = arch::parse_sm(take_word(targets));
    if (!arch::ptx_runs_on(listed, gpu)) continue;
    // The GPU's own target has all that its family has, so it serves every instruction at once.
    for (const arch::Sm candidate : {arch::Sm{gpu.number, 'a'}, listed}) {
      const arch::Sm spelled = arch::spelled_for(release, candidate);
      if (can_name(spelled)) return spelled;
    }
  }
  return std::nullopt;
}

arch::Isa isa_needed(const Requirement& requirement, arch::Sm gpu) {
  // Ada got FP8 three versions after Hopper.
  const bool is_fp8_on_ada = requirement.sm.number == 89 && gpu.number == 89;
  return is_fp8_on_ada ? std::max(requirement.isa, arch::Isa{8, 1}) : requirement.isa;
}

bool is_met(const Requirement& requirement, arch::Sm gpu, arch::Isa isa) {
  if (isa < isa_needed(requirement, gpu)) return false;
  if (!requirement.only_on.empty()) return specific_target(requirement, gpu, isa).has_value();
  return arch::ptx_runs_on(requirement.sm, gpu);
}

}  // namespace anysm::ptx
