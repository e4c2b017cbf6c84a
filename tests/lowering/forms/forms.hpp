#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

// The one table of instruction forms. Each is assembled for old GPUs, and on a GPU it is run both
// natively and lowered. A form is a few statements over these registers:
//
//   da db dc    .b64 inputs; a b c are their low words, and ha hb hc their low 16 bits
//   q           a random predicate
//   mask        this lane's group, in a random partition of its warp
//   t           the thread's index in the grid
//   ia          the global address of the thread's inputs
//   ga          the global address of 32 random bytes of its own
//   sa sg       the shared and the generic address of a copy of those in `tile`, copied back after
//   ghot shot   addresses like ga and sa that many threads have in common
//   counter     a .global variable of two 16-bit zeros
//   d e f g (.b32), hd he (.b16), dd (.b64), p p2 (.pred)    the results
namespace anysm::test {

/// What the inputs and the memory hold. Every kind has its edge values and ties, and with the two
/// 16-bit kinds `ha` takes every value. Labels are few distinct values, in blocks that end in a
/// partial warp.
enum class Inputs { integers, labels, f16, bf16, f32, f64, zeros };

/// How lowered results must relate to native ones. By default, bit for bit.
struct Agreement {
  /// The threads race, so any of them may get any of the results.
  bool in_any_order = false;
  /// The error that the ISA allows an approximation.
  double relative_error = 0;
  double absolute_error = 0;
};

struct Form {
  Inputs inputs;
  /// In the table, `<x|y>` stands for one form with x and one with y.
  std::string body;
  Agreement agreement{};
  /// What the ISA says the form does, to be run in its place if sm_90 cannot run it natively.
  std::string stand_in{};
};

const std::vector<Form>& all_forms();

/// A module whose kernels `form0`, `form1`, ... take (inputs, results, memory): arrays of 32 bytes
/// a thread. Blocks have at most kFormBlock threads.
std::string module_of(const std::vector<Form>& forms);
/// The same for one form or its stand-in, for sm_90.
std::string native_module_of(Form form);
inline constexpr unsigned kFormBlock = 256;

/// The 32 bytes that a thread has in each array.
using Record = std::array<uint64_t, 4>;

struct Workload {
  std::vector<Record> inputs;
  std::vector<Record> memory;
  /// Threads in a block; each block still has kFormBlock records.
  unsigned block = kFormBlock;
};

struct KernelOutput {
  std::vector<Record> results;
  std::vector<Record> memory;
};

// The table's parts.
std::vector<Form> warp_forms();
std::vector<Form> fragment_forms();
std::vector<Form> memory_forms();
std::vector<Form> barrier_forms();
std::vector<Form> atomic_forms();
std::vector<Form> integer_forms();
std::vector<Form> float_forms();
std::vector<Form> conversion_forms();
std::vector<Form> blackwell_forms();
std::vector<Form> newest_forms();

}  // namespace anysm::test
