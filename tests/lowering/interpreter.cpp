#include "lowering/interpreter.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <stdexcept>

#include "base/strings.hpp"
#include "lowering/forms/tensor_problem.hpp"
#include "ptx/ir/function.hpp"

namespace anysm::test {
namespace {

using ptx::Instruction;
using ptx::Operand;

[[noreturn]] void fail(const Instruction& one) {
  throw std::runtime_error("cannot interpret " + one.mnemonic->text());
}

struct Type {
  uint64_t cut(uint64_t value) const {
    return bits == 64 ? value : value & ((uint64_t{1} << bits) - 1);
  }
  uint64_t extend(uint64_t value) const {
    return kind == 's' ? static_cast<int64_t>(value << (64 - bits)) >> (64 - bits) : cut(value);
  }
  NumberFormat format() const { return {kind + std::to_string(bits), bits}; }

  char kind = 'b';
  int bits = 1;
};

// A pair counts as its element.
std::vector<Type> types_of(const Instruction& one) {
  std::vector<Type> types;
  for (const std::string_view word : one.modifiers()) {
    if (word == "pred") types.emplace_back();
    if (word.size() > 1 && std::strchr("busf", word[0]) != nullptr && std::isdigit(word[1]) != 0)
      types.push_back({word[0], std::stoi(std::string(word.substr(1)))});
  }
  return types;
}

uint64_t permute(uint64_t bytes, uint64_t selector) {
  uint64_t word = 0;
  for (int at = 0; at < 4; ++at, selector >>= 4) {
    const uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
    word |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * at;
  }
  return word;
}

template <class Number>
bool compare(const Instruction& one, Number a, Number b) {
  for (const auto& [word, holds] : {std::pair("eq", a == b),
                                    {"ne", a < b || a > b},
                                    {"lt", a < b},
                                    {"le", a <= b},
                                    {"gt", a > b},
                                    {"ge", a >= b}}) {
    if (one.has(word)) return holds;
  }
  fail(one);
}

using Sources = std::array<uint64_t, 4>;

uint64_t float_result(const Instruction& one, Type type, const Sources& x) {
  const NumberFormat format = type.format();
  uint64_t result = 0;
  for (int shift = 0; shift <= (one.has("f16x2") ? 16 : 0); shift += 16) {
    const auto at = [&](size_t index) { return format.value_of(x.at(index) >> shift); };
    if (one.is("setp")) return compare(one, at(0), at(1)) ? 1 : 0;
    if (one.is("set")) {
      const uint64_t truth = one.has("u32") ? 0xffff : format.code_of(1);
      result |= (compare(one, at(0), at(1)) ? truth : 0) << shift;
    } else if (one.is("abs") && type.bits == 16) {
      result |= x[0] & 0x7fffU << shift;
    } else {
      if (!one.is("mul fma")) fail(one);
      result |= format.code_of(one.is("mul") ? at(0) * at(1) : at(0) * at(1) + at(2)) << shift;
    }
  }
  return result;
}

uint64_t bit_result(const Instruction& one, Type type, const Sources& x) {
  const auto [a, b, c, d] = x;
  if (one.is("and")) return a & b;
  if (one.is("or")) return a | b;
  if (one.is("xor")) return a ^ b;
  if (one.is("popc")) return std::popcount(a);
  if (one.is("shl")) return b < 64 ? a << b : 0;
  if (one.is("shr"))
    return type.kind == 's' ? static_cast<int64_t>(a) >> (b % 64) : b < 64 ? a >> b : 0;
  if (one.is("bfe")) return Type{type.kind, static_cast<int>(c)}.extend(a >> b);
  if (one.is("prmt") && one.modifiers().size() == 1) return permute(a | b << 32, c);
  if (!one.is("lop3")) fail(one);
  uint64_t result = 0;
  for (int bit = 0; bit < 32; ++bit)
    result |= (d >> ((a >> bit & 1) * 4 + (b >> bit & 1) * 2 + (c >> bit & 1)) & 1) << bit;
  return result;
}

uint64_t result_of(const Instruction& one, Sources x) {
  const std::vector<Type> types = types_of(one);
  const Type type = types.at(one.is("set") ? 1 : 0);
  if (one.is("mov cvta")) return type.cut(x[0]);
  if (one.is("selp")) return type.cut(x[2] != 0 ? x[0] : x[1]);
  if (one.is("cvt") && (type.kind == 'f' || types.at(1).kind == 'f'))
    return type.format().code_of(types[1].format().value_of(x[0]));
  if (one.is("cvt")) return type.cut(types[1].extend(x[0]));
  if (type.kind == 'f') return float_result(one, type, x);
  if (one.is("dp4a")) {
    for (int at = 0; at < 32; at += 8)
      x[2] += Type{type.kind, 8}.extend(x[0] >> at) * Type{types.at(1).kind, 8}.extend(x[1] >> at);
    return type.cut(x[2]);
  }
  x[0] = type.extend(x[0]);
  x[1] = type.extend(x[1]);
  const auto [a, b] = std::pair(static_cast<int64_t>(x[0]), static_cast<int64_t>(x[1]));
  if (one.is("setp")) return compare(one, a, b) && (!one.has("and") || x[2] != 0) ? 1 : 0;
  if (one.has("sat")) return type.cut(std::clamp<int64_t>(a + b, INT32_MIN, INT32_MAX));
  if (one.is("add sub")) return type.cut(one.is("add") ? x[0] + x[1] : x[0] - x[1]);
  if (one.is("min max")) return type.cut(one.is("min") ? std::min(a, b) : std::max(a, b));
  if (!one.is("mul mad") || one.has("hi")) return type.cut(bit_result(one, type, x));
  return Type{'b', type.bits * (one.has("wide") ? 2 : 1)}.cut(x[0] * x[1] + x[2]);
}

// One address space holds the three arrays, and then the shared variables.
class Machine {
 public:
  Machine(const ptx::Function& kernel, const Workload& work)
      : code_(kernel.statements()),
        bytes_(work.inputs.size() * sizeof(Record)),
        memory_(3 * bytes_ + 4 * kVariableBytes),
        threads_(work.block),
        names_(kernel.names().count()) {
    std::memcpy(memory_.data(), work.inputs.data(), bytes_);
    std::memcpy(&memory_[2 * bytes_], work.memory.data(), bytes_);
    for (size_t at = 0; at < code_.size(); ++at) {
      if (code_[at].kind == ptx::Statement::label) labels_[code_[at].name] = at;
    }
  }

  // Threads take turns in an order that changes, so that races have many outcomes.
  void run_block(uint64_t block) {
    block_ = block;
    for (Thread& thread : threads_) thread = {std::vector<uint64_t>(names_, 0x5a5a5a5a)};
    std::mt19937 random(block);
    for (int round = 0; round < 100'000; ++round) {
      if (std::ranges::all_of(threads_, [&](const Thread& one) { return one.at == code_.size(); }))
        return;
      for (size_t turn = 0; turn < threads_.size(); ++turn) {
        const size_t id = random() % threads_.size();
        for (size_t steps = 1 + random() % 60; steps > 0 && step(id); --steps) continue;
      }
    }
    throw std::runtime_error("the block does not end");
  }

  std::vector<Record> array(size_t index) const {
    std::vector<Record> records(bytes_ / sizeof(Record));
    std::memcpy(records.data(), &memory_[index * bytes_], bytes_);
    return records;
  }

 private:
  static constexpr size_t kVariableBytes = 8192;

  struct Thread {
    std::vector<uint64_t> registers;
    size_t at = 0;
    std::vector<std::pair<uint64_t, uint64_t>> copies{};  // of 16 bytes, not yet made
  };

  uint64_t get(size_t id, const Operand& operand) {
    if (operand.kind == Operand::number) return operand.value;
    if (operand.text.starts_with("0f"))
      return std::stoull(std::string(operand.text.substr(2)), nullptr, 16);
    if (&operand.base() != &operand)
      return get(id, operand.base()) + (operand.offset() != nullptr ? operand.offset()->value : 0);
    if (operand.kind == Operand::vector) {
      const Type half{'b', operand.names[0]->register_bits()};
      return half.cut(get(id, operand.parts[0])) | get(id, operand.parts[1]) << half.bits;
    }
    const ptx::Name& name = *operand.names[0];
    if (name.kind == ptx::Name::special)
      return std::map<std::string_view, uint64_t>{
          {"%tid.x", id}, {"%laneid", id % 32}, {"%ctaid.x", block_}}
          .at(operand.text);
    if (name.space == ptx::Space::param)
      return bytes_ * (name.text == "in" ? 0 : name.text == "out" ? 1 : 2);
    if (name.space == ptx::Space::shared)
      return variables_.try_emplace(&name, 3 * bytes_ + kVariableBytes * variables_.size())
          .first->second;
    return threads_[id].registers.at(name.number) ^ (operand.is_negated ? 1 : 0);
  }

  void set(size_t id, const Operand& operand, uint64_t value) {
    for (const ptx::Name* name : operand.names) {
      threads_[id].registers.at(name->number) = Type{'b', name->register_bits()}.cut(value);
      value >>= name->register_bits() % 64;
    }
  }

  char* place(uint64_t address, size_t size) {
    if (address % size != 0 || address > memory_.size() - size)
      throw std::runtime_error("a bad address");
    return &memory_[address];
  }

  void access(size_t id, const Instruction& one) {
    const Operand& data = one.operands[one.is("st") ? 1 : 0];
    const uint64_t address = get(id, one.operands[one.is("st") ? 0 : 1]);
    if (one.has("param")) return set(id, data, address);
    const size_t size = types_of(one).at(0).bits / 8;
    const std::span<const Operand> parts =
        data.kind == Operand::vector ? data.parts : std::span(&data, 1);
    char* at = place(address, size * parts.size());
    for (const Operand& part : parts) {
      uint64_t value = one.is("st") ? get(id, part) : 0;
      one.is("st") ? std::memcpy(at, &value, size) : std::memcpy(&value, at, size);
      if (one.is("atom") && !one.has("cas")) fail(one);
      if (one.is("atom") && value == get(id, one.operands[2])) {
        const uint64_t swapped = get(id, one.operands[3]);
        std::memcpy(at, &swapped, size);
      }
      if (!one.is("st")) set(id, part, value);
      at += size;
    }
  }

  // As late as the ISA allows.
  void copy(size_t id, const Instruction& one) {
    auto& copies = threads_[id].copies;
    if (!one.has("wait_all")) {
      if (!one.has("cg")) fail(one);
      return copies.push_back({get(id, one.operands[0]), get(id, one.operands[1])});
    }
    for (const auto& [to, from] : std::exchange(copies, {}))
      std::memcpy(place(to, 16), place(from, 16), 16);
  }

  void multiply(size_t first, const Instruction& one) {
    // The rules spell it as mma.sync.aligned.SHAPE.A.B.TYPES, with an operation after those.
    const std::vector<std::string> words = base::split(one.mnemonic->text(), ".");
    const std::vector<std::string> shape = base::split(words.at(3), "mnk");
    const TensorForm form{"mma",
                          std::stoi(shape.at(0)),
                          8,
                          std::stoi(shape.at(2)),
                          words.at(6),
                          words.at(7),
                          words.at(8),
                          words.at(9),
                          one.has("xor") ? ".xor" : "",
                          words[4],
                          words[5]};
    std::array<std::vector<uint32_t>, 4> matrices;
    for (size_t at = 0; at < matrices.size(); ++at) {
      for (size_t id = first; id < first + 32; ++id) {
        for (const Operand& part : one.operands[at].parts) matrices[at].push_back(get(id, part));
      }
    }
    const auto bytes = [&](size_t at) { return reinterpret_cast<char*>(matrices[at].data()); };
    const NumberFormat format(form.d_type, form.bits_of(form.d_type));
    size_t index = 0;
    for (const ExactSum& sum : exact_product(form, bytes(1), bytes(2), bytes(3), nullptr))
      format.write(bytes(0), index++, format.code_of(sum.value));
    const std::span<const Operand> results = one.operands[0].parts;
    for (size_t at = 0; at < matrices[0].size(); ++at)
      set(first + at / results.size(), results[at % results.size()], matrices[0][at]);
  }

  void exchange(size_t first, const Instruction& one) {
    std::array<uint64_t, 32> results{};
    for (size_t lane = 0; lane < 32; ++lane) {
      const auto operand = [&](size_t at, size_t from) {
        return get(first + from, one.operands[at]);
      };
      if (one.is("vote")) {
        size_t ayes = 0;
        for (size_t from = 0; from < 32; ++from) ayes += operand(1, from);
        results[lane] = ayes >= (one.has("all") ? 32U : 1U) ? 1 : 0;
        continue;
      }
      const uint64_t kept = operand(3, lane) >> 8;
      const uint64_t asked = operand(2, lane) % 32;
      results[lane] = operand(1, one.has("bfly") ? lane ^ asked : (lane & kept) | (asked & ~kept));
    }
    for (size_t lane = 0; lane < 32; ++lane) set(first + lane, one.operands[0], results[lane]);
  }

  // The last thread to come does it for all.
  bool meet(size_t id, const Instruction& one) {
    const size_t count = one.is("bar") && !one.has("warp") ? threads_.size() : 32;
    const size_t first = id / count * count;
    const std::span<Thread> members = std::span(threads_).subspan(first, count);
    if (std::ranges::any_of(members,
                            [&](const Thread& other) { return other.at != threads_[id].at; }))
      return false;
    if (one.is("mma")) multiply(first, one);
    if (one.is("shfl vote")) exchange(first, one);
    for (Thread& member : members) ++member.at;
    return true;
  }

  bool step(size_t id) {
    size_t& at = threads_[id].at;
    if (at == code_.size()) return false;
    const Instruction& one = code_[at].instruction;
    if (code_[at].kind != ptx::Statement::operation || one.is("fence membar") ||
        (one.guard != nullptr && get(id, *one.guard) == 0)) {
      ++at;
      return true;
    }
    if (one.is("bar shfl vote mma")) return meet(id, one);
    at = one.is("ret")   ? code_.size()
         : one.is("bra") ? labels_.at(one.operands[0].names[0])
                         : at + 1;
    if (one.is("ld st atom")) {
      access(id, one);
    } else if (one.is("cp")) {
      copy(id, one);
    } else if (!one.is("ret bra")) {
      Sources sources{};
      for (size_t index = 1; index < one.operands.size(); ++index)
        sources.at(index - 1) = get(id, one.operands[index]);
      set(id, one.operands[0], result_of(one, sources));
    }
    return true;
  }

  const std::vector<ptx::Statement>& code_;
  size_t bytes_;  // of each array
  std::vector<char> memory_;
  std::vector<Thread> threads_;
  size_t names_;
  uint64_t block_ = 0;
  std::map<const ptx::Name*, size_t> labels_;
  std::map<const ptx::Name*, uint64_t> variables_;
};

}  // namespace

KernelOutput interpret(const std::string& ptx, const Workload& work) {
  const ptx::Module module = ptx::Module::parse(ptx, "interpreted.ptx");
  const ptx::Index& index = module.index();
  ptx::Mnemonics mnemonics;
  const ptx::Function kernel(
      index, index.pieces[index.symbols[index.kernel_symbols.at(0)].pieces.back()], mnemonics);
  Machine machine(kernel, work);
  for (size_t block = 0; block < work.inputs.size() / kFormBlock; ++block) machine.run_block(block);
  return {machine.array(1), machine.array(2)};
}

}  // namespace anysm::test
