// The passes that make the twin of a kernel that needs more shared memory than the GPU has.
//
// All shared variables become one dynamic array, whose first `kept_bytes` are real. The rest is a
// slot of global memory, which each block takes from a pool. Addresses stay as they would be on a
// larger GPU, and are translated only where they are used. The twin is a module of its own, so it
// reaches the original's variables through their addresses.
#include <cstddef>

#include "base/strings.hpp"
#include "ptx/passes/passes.hpp"

namespace anysm::ptx {
namespace {

constexpr std::string_view kArray = "anysm_shared";

// The array starts with the distance from an address beyond the limit to its place in the slot, the
// number of threads that have yet to end, and the slot's number. {0} is the array.
constexpr const char* kTakeSlot = R"(
  mov.u32 %spill_a, %tid.x; mov.u32 %spill_b, %tid.y; or.b32 %spill_a, %spill_a, %spill_b;
  mov.u32 %spill_b, %tid.z; or.b32 %spill_a, %spill_a, %spill_b;
  setp.eq.and.u32 %spill_p, %spill_a, 0, %spill_has_slot;
  @!%spill_p bra $spill_taken;
  mov.u32 %spill_a, %smid; ld.const.u32 %spill_b, {per_multiprocessor};
  mad.lo.u32 %spill_a, %spill_a, %spill_b, -1;
$spill_next:
  ld.const.u32 %spill_b, {count}; add.u32 %spill_a, %spill_a, 1; rem.u32 %spill_a, %spill_a, %spill_b;
  ld.const.u64 %spill_at, {locks}; mad.wide.u32 %spill_at, %spill_a, 4, %spill_at;
  atom.global.cas.b32 %spill_b, [%spill_at], 0, 1;
  setp.ne.u32 %spill_p, %spill_b, 0;
  @%spill_p bra $spill_next;
  membar.gl;
  ld.const.u64 %spill_at, {slots}; mad.wide.u32 %spill_at, %spill_a, %spill_bytes, %spill_at;
  cvta.global.u64 %spill_at, %spill_at;
  cvt.u64.u32 %spill_wide, %spill_limit; sub.s64 %spill_at, %spill_at, %spill_wide;
  st.shared.u64 [{0}], %spill_at; st.shared.u32 [{0}+12], %spill_a;
  mov.u32 %spill_a, %ntid.x; mov.u32 %spill_b, %ntid.y; mul.lo.u32 %spill_a, %spill_a, %spill_b;
  mov.u32 %spill_b, %ntid.z; mul.lo.u32 %spill_a, %spill_a, %spill_b;
  st.shared.u32 [{0}+8], %spill_a;
$spill_taken:
  bar.sync 0;)";

// For the threads that have %spill_p. It has no branch, so an early return stays one. The last
// thread of the block frees the slot.
constexpr const char* kLeaveSlot = R"(
  @%spill_p membar.cta;
  mov.u32 %spill_a, 0;
  @%spill_p atom.shared.add.u32 %spill_a, [{0}+8], -1;
  setp.eq.u32 %spill_p, %spill_a, 1;
  @%spill_p membar.gl;
  @%spill_p ld.shared.u32 %spill_a, [{0}+12];
  ld.const.u64 %spill_at, {locks}; mad.wide.u32 %spill_at, %spill_a, 4, %spill_at;
  @%spill_p st.volatile.global.u32 [%spill_at], 0;)";

// A generic address is a shared one plus %spill_near below the limit, and plus %spill_far from it
// on.
constexpr const char* kFindLimit = R"(
  .reg .b32 %spill_a, %spill_b, %spill_limit, %spill_bytes;
  .reg .b64 %spill_at, %spill_wide, %spill_near, %spill_far;
  .reg .pred %spill_p, %spill_has_slot;
  mov.u32 %spill_limit, {0}; ld.const.u32 %spill_a, {kept}; add.u32 %spill_limit, %spill_limit, %spill_a;
  ld.const.u32 %spill_bytes, {bytes}; setp.ne.u32 %spill_has_slot, %spill_bytes, 0;
  mov.u64 %spill_wide, {0}; cvta.shared.u64 %spill_near, %spill_wide;
  sub.s64 %spill_near, %spill_near, %spill_wide;)";

constexpr std::string_view kTranslateShared = R"(
  setp.ge.u32 %spill_p, %spill_a, %spill_limit;
  selp.b64 %spill_at, %spill_far, %spill_near, %spill_p;
  cvt.u64.u32 %spill_wide, %spill_a; add.s64 %spill_at, %spill_at, %spill_wide;)";

constexpr std::string_view kTranslateGeneric = R"(
  cvt.u64.u32 %spill_wide, %spill_limit; add.s64 %spill_wide, %spill_wide, %spill_near;
  sub.s64 %spill_wide, %spill_at, %spill_wide;
  { .reg .b64 %spill_size; cvt.u64.u32 %spill_size, %spill_bytes;
    setp.lt.u64 %spill_p, %spill_wide, %spill_size; }
  sub.s64 %spill_wide, %spill_far, %spill_near;
  @%spill_p add.s64 %spill_at, %spill_at, %spill_wide;)";

std::string control_at(size_t offset) { return base::format("[{}+{}]", kSpillControl, offset); }

std::string with_control(const char* code) {
  const auto field = [](size_t offset) { return control_at(offset); };
  return fmt::format(
      fmt::runtime(code), kArray, fmt::arg("locks", field(offsetof(SpillControl, locks))),
      fmt::arg("slots", field(offsetof(SpillControl, slots))),
      fmt::arg("bytes", field(offsetof(SpillControl, slot_bytes))),
      fmt::arg("count", field(offsetof(SpillControl, slot_count))),
      fmt::arg("per_multiprocessor", field(offsetof(SpillControl, slots_per_multiprocessor))),
      fmt::arg("kept", field(offsetof(SpillControl, kept_bytes))));
}

uint64_t round_up(uint64_t bytes, uint64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

[[noreturn]] void refuse(const Fitting& fitting, uint32_t line, std::string_view what) {
  throw base::Error(
      ANYSM_ERROR_UNSUPPORTED,
      base::format("it cannot keep shared memory in global memory, because of {} ({}:{})", what,
                   fitting.code.function.index().name, line),
      "have the program use smaller tiles or fewer stages on this GPU");
}

bool is_shared_space(std::string_view modifier) { return modifier.starts_with("shared"); }

// Whether it may reach shared memory by an address that this pass cannot translate.
bool hides_addresses(const Instruction& instruction) {
  if (!instruction.requirement->is_known || instruction.has("shared::cluster") ||
      instruction.has("async") || instruction.has("bulk") || hides_shared_accesses(instruction) ||
      instruction.is("wgmma tcgen05 mapa getctarank tensormap clusterlaunchcontrol"))
    return true;
  return !instruction.is("ld st atom red cvta isspacep fence") &&
         std::ranges::any_of(instruction.modifiers(), is_shared_space);
}

class Spiller {
 public:
  explicit Spiller(Fitting& fitting)
      : fitting_(fitting), function_(fitting.code.function), layout_(*fitting.spill) {}

  void run() {
    function_.names().declare({kArray, Name::symbol, Space::shared, "b8"});
    function_.names().declare({kSpillControl, Name::symbol, Space::constant, "b8"});
    std::string start = with_control(kFindLimit);
    if (function_.is_kernel()) start += with_control(kTakeSlot);
    add(Edit::body_start, 0, start + base::format("ld.shared.u64 %spill_far, [{}];", kArray));
    const std::vector<Statement>& statements = function_.statements();
    for (size_t at = 0; at < statements.size(); ++at) {
      if (statements[at].kind == Statement::operation) take(statements[at].instruction, at);
    }
    if (function_.is_kernel()) add(Edit::body_end, 0, leave_slot(nullptr));
    function_.edit(edits_);
  }

 private:
  void add(Edit::Place place, size_t statement, std::string text) {
    std::ranges::replace(text, '\n', ' ');
    edits_.push_back({place, statement, std::move(text)});
  }

  static std::string leave_slot(const Operand* guard) {
    return (guard != nullptr
                ? base::format("setp.ne.and.u32 %spill_p, %spill_bytes, 0, {};", guard->text)
                : "mov.pred %spill_p, %spill_has_slot;") +
           with_control(kLeaveSlot);
  }

  void take(const Instruction& instruction, size_t at) {
    if (hides_addresses(instruction))
      refuse(fitting_, instruction.line, instruction.mnemonic->text());
    if (instruction.is("exit") || (instruction.is("ret") && function_.is_kernel()))
      return add(Edit::before, at, leave_slot(instruction.guard));

    const auto names_space = [](std::string_view modifier) {
      return space_named(modifier.substr(0, modifier.find(':'))) != Space::none;
    };
    const bool accesses = instruction.is("ld st atom red");
    const bool is_shared =
        accesses && std::ranges::any_of(instruction.modifiers(), is_shared_space);
    const bool is_generic = accesses && std::ranges::none_of(instruction.modifiers(), names_space);
    bool is_changed = is_shared || is_generic || instruction.has("const");
    std::string before;
    std::vector<std::string> operands;
    for (const Operand& operand : instruction.operands) {
      const bool is_address = operand.kind == Operand::address;
      std::string& text = operands.emplace_back(operand.text);
      if (is_address && (is_shared || is_generic)) {
        before += address_of(operand, is_shared, instruction);
        before += is_shared ? kTranslateShared : kTranslateGeneric;
        text = "[%spill_at]";
      } else if (std::ranges::any_of(operand.names, [&](auto* name) { return is_moved(*name); })) {
        text = moved(operand, instruction, before);
        if (is_address) text = '[' + text + ']';
        is_changed = true;
      }
    }
    if (!is_changed) return;
    if (instruction.guard != nullptr) before += base::format("@{} ", instruction.guard->text);
    before += instruction.opcode();
    for (const std::string_view modifier : instruction.modifiers()) {
      if (!is_shared || !is_shared_space(modifier))
        before += base::format(".{}", modifier == "const" ? "global" : modifier);
    }
    add(Edit::instead, at, base::format("{} {};", before, base::join(operands, ", ")));
  }

  const std::optional<uint64_t>* shared_offset(const Name& name) const {
    const auto found = layout_.offsets.find(
        {name.kind == Name::local ? &name : nullptr, name.kind == Name::local ? "" : name.text});
    return found != layout_.offsets.end() && name.kind >= Name::local ? &found->second : nullptr;
  }

  std::optional<size_t> borrowed_index(const Name& name) const {
    const std::vector<std::string>& all = layout_.needs.borrowed_variables;
    const auto found = std::ranges::find(all, name.text);
    if (name.kind != Name::symbol || found == all.end()) return std::nullopt;
    return found - all.begin();
  }

  bool is_moved(const Name& name) const {
    return shared_offset(name) != nullptr || borrowed_index(name) ||
           (name.kind == Name::special && name.text.ends_with("_smem_size"));
  }

  int64_t offset_in(const Operand& operand, const Instruction& instruction) const {
    const Operand* const offset = operand.offset();
    const Operand::Kind base = operand.base().kind;
    if ((base != Operand::name && base != Operand::number) ||
        (offset != nullptr && offset->kind != Operand::number))
      refuse(fitting_, instruction.line, base::format("the address {}", operand.text));
    return offset != nullptr ? static_cast<int64_t>(offset->value) : 0;
  }

  // What stands for a name that has moved, with its offset. `before` gets the code that it needs.
  std::string moved(const Operand& operand, const Instruction& instruction, std::string& before) {
    const int64_t offset = offset_in(operand, instruction);
    const Name& name = *operand.names[0];
    if (const std::optional<uint64_t>* place = shared_offset(name)) {
      const auto start = static_cast<int64_t>(place->value_or(layout_.needs.leading_shared_bytes));
      return base::format("{}+{}", kArray, start + offset);
    }
    if (name.text == "%dynamic_smem_size") {
      before += base::format("ld.const.u32 %spill_b, {};",
                             control_at(offsetof(SpillControl, dynamic_bytes)));
      return "%spill_b";
    }
    const std::optional<size_t> index = borrowed_index(name);
    const bool is_short =
        instruction.is("mov cvta") && (instruction.has("u32") || instruction.has("b32"));
    if (!index || is_short)
      refuse(fitting_, instruction.line, base::format("its use of {}", name.text));
    before += base::format("ld.const.u64 %spill_at, {}; add.s64 %spill_at, %spill_at, {};",
                           control_at(sizeof(SpillControl) + 8 * *index), offset);
    return "%spill_at";
  }

  // Code that sets %spill_a to a shared address, or %spill_at to a generic one.
  std::string address_of(const Operand& operand, bool is_shared, const Instruction& instruction) {
    const int64_t offset = offset_in(operand, instruction);
    const Operand& base = operand.base();
    const Name* const name = base.kind == Operand::name ? base.names[0] : nullptr;
    const int bits = name != nullptr ? name->register_bits() : 0;
    const char* const into = is_shared ? "u32 %spill_a" : "u64 %spill_at";
    if (bits != 0) {
      return base::format("cvt.u{0}.u{1} {2}, {3}; add.s{0} {2}, {2}, {4};", is_shared ? 32 : 64,
                          bits, is_shared ? "%spill_a" : "%spill_at", base.text, offset);
    }
    std::string code;
    const std::string value = name != nullptr && is_moved(*name)
                                  ? moved(operand, instruction, code)
                                  : base::format("{}+{}", base.text, offset);
    if (is_shared || name == nullptr) return code + base::format("mov.{}, {};", into, value);
    const Space space = name->space == Space::constant ? Space::global : name->space;
    return code + base::format("cvta.{}.{}, {};", space_name(space), into, value);
  }

  Fitting& fitting_;
  Function& function_;
  const SpillLayout& layout_;
  std::vector<Edit> edits_;
};

void lay_out_declaration(Fitting& fitting, size_t at) {
  Function& function = fitting.code.function;
  const Statement& statement = function.statements()[at];
  Lexer tokens = function.lexer(statement);
  const std::string_view space = tokens.peek().text;
  if (!is_one_of(space, ".shared .const .global .tex")) return;
  const Symbol& symbol = function.index().symbols[fitting.symbol];
  SpillLayout& layout = *fitting.spill;
  if (space == ".shared") {
    for (const Declared& one : read_declarations(tokens)) {
      const uint64_t alignment = std::max<uint64_t>({one.alignment, one.element_size, 1});
      layout.alignment = std::max(layout.alignment, alignment);
      const Name* const local =
          fitting.has_body ? function.names().find(one.name, statement) : nullptr;
      const std::string_view name =
          fitting.has_body ? "" : function.index().symbol_ids.find(one.name)->first;
      const auto [place, is_new] = layout.offsets.try_emplace({local, name});
      if (!is_new || one.is_open) continue;
      place->second = round_up(layout.static_end, alignment);
      layout.static_end = *place->second + one.size();
    }
    function.drop(at);
  } else if (symbol.is_state) {
    if (fitting.has_body || space == ".tex" || symbol.type.ends_with("ref"))
      refuse(fitting, statement.line, base::format("the variable in '{}'", symbol.name));
    layout.needs.borrowed_variables.emplace_back(symbol.name);
    function.drop(at);
  } else if (space == ".const") {
    std::string text(statement.text);
    function.respell(at, text.replace(text.find(space), space.size(), ".global"));
  }
}

}  // namespace

void lay_out_spill(Fitting& fitting) {
  if (fitting.spill == nullptr) return;
  const Function& function = fitting.code.function;
  const Symbol& symbol = function.index().symbols[fitting.symbol];
  if (symbol.takes_function_address || symbol.calls_indirectly ||
      (symbol.kind == Symbol::kernel && symbol.is_named))
    refuse(fitting, function.statements()[0].line, "a call through a pointer, or a launch");
  SpillLayout& layout = *fitting.spill;
  for (size_t at = 0; at < function.statements().size(); ++at) {
    const Statement& statement = function.statements()[at];
    if (statement.kind == Statement::directive) lay_out_declaration(fitting, at);
    for (const Operand& operand : statement.instruction.operands)
      layout.needs.reads_dynamic_size |= operand.text == "%dynamic_smem_size";
  }
  layout.needs.leading_shared_bytes = round_up(layout.static_end, layout.alignment);
}

void spill(Fitting& fitting) {
  if (fitting.spill == nullptr || !fitting.has_body) return;
  Spiller(fitting).run();
  Function& function = fitting.code.function;
  if (!function.is_kernel()) return;
  const SpillLayout& layout = *fitting.spill;
  fitting.report.declarations.insert(base::format(
      ".extern .shared .align {} .b8 {}[]; .visible .const .align 8 .b8 {}[{}];", layout.alignment,
      kArray, kSpillControl, sizeof(SpillControl) + 8 * layout.needs.borrowed_variables.size()));
}

}  // namespace anysm::ptx
