// An asynchronous copy may finish at any time before its wait, and so also at once. A run of copies
// starts all its loads before the first store, so that it waits for memory only once.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

struct AsyncCopy {
  Operand to;
  Operand from;
  int size = 0;
  std::string count{};        // a register with the bytes to read; empty if that is all of them
  bool may_be_short = false;  // and not only all or none
};

std::optional<AsyncCopy> read_copy(Rewrite& r, const Instruction& one) {
  const auto& operands = one.operands;
  const size_t count = operands.size() - (one.has("L2::cache_hint") ? 1 : 0);
  if (count < 3 || count > 4) return std::nullopt;
  const uint64_t size = operands[2].value;
  if (size != 4 && size != 8 && size != 16) return std::nullopt;
  AsyncCopy copy{operands[0], operands[1], static_cast<int>(size)};
  if (count == 3) return copy;
  copy.count = r.fresh('r');
  const std::string_view last = operands[3];
  if (last.starts_with('!')) {
    r.emit("selp.b32 $1, $2, 0, $3;", copy.count, size, last.substr(1));
  } else if (r.register_bits(last) == 1) {
    r.emit("selp.b32 $1, 0, $2, $3;", copy.count, size, last);
  } else {
    r.emit("mov.b32 $1, $2;", copy.count, last);
    copy.may_be_short = true;
  }
  return copy;
}

// Each copy reads all of its bytes, or none and stores zeros.
void copy_whole(Rewrite& r, const std::vector<AsyncCopy>& copies) {
  std::vector<std::string> stores;
  for (const AsyncCopy& copy : copies) {
    std::vector<std::string> words;
    for (int at = 0; at < copy.size; at += 4) {
      words.push_back(r.fresh('r'));
      if (!copy.count.empty()) r.emit("mov.b32 $1, 0;", words.back());
    }
    const std::string shape = copy.size == 4 ? ".b32" : base::format(".v{}.b32", words.size());
    const std::string data =
        copy.size == 4 ? words.front() : base::format("{{{}}}", base::join(words, ", "));
    if (!copy.count.empty()) r.emit("setp.ne.b32 %p_reads, $1, 0;", copy.count);
    r.emit(copy.count.empty() ? "ld.global$cache$1 $2, $3;" : "@%p_reads ld.global$cache$1 $2, $3;",
           shape, data, copy.from);
    stores.push_back(base::format("st.shared{} {}, {}", shape, copy.to.text, data));
  }
  for (const std::string& store : stores) r.emit("$1;", store);
}

// Bytes past the count may lie outside the source.
bool copy_by_bytes(Rewrite& r, const AsyncCopy& copy) {
  const auto to = load_pointer(r, copy.to, ".shared");
  const auto from = load_pointer(r, copy.from, ".global");
  if (!to || !from) return false;
  r.emit(R"(
    mov.b32 %r_done, 0;
  $1:
    .pragma "nounroll";
    mov.b16 %h_byte, 0;
    setp.lt.u32 %p_reads, %r_done, $2;
    @%p_reads ld.global$cache.u8 %h_byte, [$3];
    st.shared.u8 [$4], %h_byte;
    add.s$5 $3, $3, 1;
    add.s32 $4, $4, 1;
    add.s32 %r_done, %r_done, 1;
    setp.ne.u32 %p_more, %r_done, $6;
    @%p_more bra $1;)",
         r.fresh('L'), copy.count.empty() ? std::to_string(copy.size) : copy.count, from->name,
         to->name, from->bits, copy.size);
  return true;
}

}  // namespace

bool lower_async_copy(Rewrite& r) {
  if (!r.take("async")) return false;
  if (!r.take_any({"commit_group", "wait_group", "wait_all"}).empty()) return true;
  if (r.take_any({"shared", "shared::cta"}).empty() || !r.take("global")) return false;
  r.let("cache", r.take_option({"ca", "cg"}));
  r.take("L2::cache_hint");
  r.take_any({"L2::64B", "L2::128B", "L2::256B"});
  std::vector<AsyncCopy> copies;
  bool any_may_be_short = false;
  for (const Instruction& one : r.run()) {
    const std::optional<AsyncCopy> copy = read_copy(r, one);
    if (!copy) return false;
    copies.push_back(*copy);
    if (!copy->may_be_short) continue;
    if (!std::exchange(any_may_be_short, true)) r.emit("mov.b32 %r_odd_bytes, 0;");
    r.emit("and.b32 %r_odd, $1, $2; or.b32 %r_odd_bytes, %r_odd_bytes, %r_odd;", copy->count,
           copy->size - 1);
  }
  if (any_may_be_short) r.emit("setp.ne.b32 %p_short, %r_odd_bytes, 0; @%p_short bra %L_short;");
  copy_whole(r, copies);
  if (!any_may_be_short) return true;
  r.emit("bra %L_done; %L_short:");
  for (const AsyncCopy& copy : copies) {
    if (!copy_by_bytes(r, copy)) return false;
  }
  r.emit("%L_done:");
  return true;
}

}  // namespace anysm::ptx::rules
