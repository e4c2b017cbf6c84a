#include "ptx/ir/requirements.hpp"

#include <algorithm>
#include <bitset>
#include <unordered_map>

#include "ptx/index/characters.hpp"
#include "ptx/ir/instruction.hpp"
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
  std::array<std::vector<CompiledRow>, kOpcodes.size()> by_opcode;
  std::vector<CompiledRow> for_any;

  RequirementTable() {
    for (std::string_view words = plain_modifiers(); !words.empty();) bit_for(take_word(words));
    for (const RequirementRow& row : requirement_rows()) {
      const CompiledRow compiled = compile(row);
      for (std::string_view opcodes = row.opcodes; !opcodes.empty();) {
        const std::string_view opcode = take_word(opcodes);
        (opcode == "*" ? for_any : by_opcode[opcode_named(opcode).number]).push_back(compiled);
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

// What the rows' patterns ask about operands, in the order of the bits that stand for them.
constexpr std::array<std::string_view, 8> kOperandFacts{"#3",      "#4",    "#5",       "#6",
                                                        "#paired", "#sink", "#unified", "#ignore"};

// One bit for each of kOperandFacts, and then one for each row of special registers.
uint64_t operand_facts(std::span<const Operand> operands) {
  const size_t count = operands.size();
  if (count == 0) return 0;
  const auto is_predicate = [](const Operand& operand) {
    return operand.is_negated ||
           (operand.kind == Operand::name && operand.names[0]->type == "pred");
  };
  const std::array<bool, kOperandFacts.size()> holds{
      count == 3,
      count == 4,
      count == 5,
      count == 6,
      operands[0].kind == Operand::pair,
      operands[0].kind == Operand::sink,
      count > 1 && operands[1].text.ends_with(".unified"),
      count > 3 && is_predicate(operands[3])};
  uint64_t facts = 0;
  for (size_t bit = 0; bit < holds.size(); ++bit) facts |= uint64_t{holds[bit]} << bit;
  for (const Operand& operand : operands) {
    for (const Name* name : operand.names) {
      for (size_t row = 0; name->kind == Name::special && row < special_register_rows().size();
           ++row)
        facts |= uint64_t{name->text.starts_with(special_register_rows()[row].prefix)}
                 << (holds.size() + row);
    }
  }
  return facts;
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

Requirement look_up_requirement(const Mnemonic& mnemonic, uint64_t facts, arch::Sm target) {
  const RequirementTable& table = requirement_table();
  Requirement requirement{.is_known = mnemonic.opcode.number != 0};
  ModifierSet modifiers;
  for (const std::string_view modifier : mnemonic.modifiers) {
    if (!table.add(modifier, modifiers) && !is_matrix_modifier(modifier))
      requirement.is_known = false;
  }
  if (!mnemonic.modifiers.empty())
    table.add("#from-" + std::string(mnemonic.modifiers.back()), modifiers);
  for (const std::string_view fact : kOperandFacts) {
    if ((facts & 1) != 0) table.add(fact, modifiers);
    facts >>= 1;
  }
  apply_rows(table.by_opcode[mnemonic.opcode.number], modifiers, mnemonic.opcode.name, requirement);
  apply_rows(table.for_any, modifiers, {}, requirement);
  for (const SpecialRegisterRow& row : special_register_rows()) {
    if ((facts & 1) != 0)
      raise_requirement(requirement, row.sm, row.isa,
                        row.feature.empty() ? row.prefix : row.feature);
    facts >>= 1;
  }

  const auto changed_in = [&](int sm, std::string_view what) {
    if (target.number >= sm) raise_requirement(requirement, sm, 0, what);
  };
  if (Opcodes("wmma").has(mnemonic.opcode)) {
    constexpr std::string_view kLayout = "the fragment layout of its wmma";
    changed_in(75, kLayout);
    if (mnemonic.has("m8n32k16") && mnemonic.has("s32")) changed_in(80, kLayout);
  } else if (Opcodes("ldmatrix").has(mnemonic.opcode) && !mnemonic.has("x4")) {
    changed_in(80, "ldmatrix that ignores the addresses of unused lanes");
  }
  return requirement;
}

}  // namespace

const Requirement& requirement_of(const Instruction& instruction, arch::Sm target) {
  const uint64_t facts = operand_facts(instruction.operands);
  const uint64_t key = facts << 16 | static_cast<uint16_t>(target.number);
  auto& known = instruction.mnemonic->requirements;
  for (const auto& [its_key, requirement] : known) {
    if (its_key == key) return requirement;
  }
  return known.emplace_front(key, look_up_requirement(*instruction.mnemonic, facts, target)).second;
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
