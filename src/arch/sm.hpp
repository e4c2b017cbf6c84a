#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace anysm::arch {

/// A compute capability, as in sm_61, sm_90a or sm_100f. Numbers that no table knows are valid.
struct Sm {
  int number = 0;   // major * 10 + minor
  char suffix = 0;  // 0, 'a' (this SM alone) or 'f' (this SM and later ones of its family)

  /// "sm_90a".
  std::string name() const;
  Sm plain() const { return {number, 0}; }
  int major() const { return number / 10; }
  bool operator==(const Sm&) const = default;
};

/// Takes sm_86, SM86, compute_86, 86, 8.6 and 9, with a suffix or without.
std::optional<Sm> try_parse_sm(std::string_view text);
/// The same, but throws Error (invalid_argument).
Sm parse_sm(std::string_view text);

/// The number to compare by: CUDA 13 renamed sm_101 to sm_110, and this gives 110 for both.
int canonical_number(Sm sm);
/// Whether PTX with this `.target` may be compiled for a GPU, whose own suffix does not matter.
bool ptx_runs_on(Sm ptx_target, Sm gpu);
/// Whether machine code for `cubin` runs on a GPU, whose own suffix does not matter.
bool cubin_runs_on(Sm cubin, Sm gpu);

/// Orders code by how well its SM serves a GPU: the nearest that runs there, then the nearest newer
/// one, and last what is for one older SM alone.
std::tuple<bool, bool, int, bool> remoteness(Sm code, Sm gpu);

/// In bytes.
struct SharedMemory {
  int per_block = 0;  // for a kernel that opts in
  int per_multiprocessor = 0;
};
SharedMemory shared_memory_of(Sm gpu);

/// The GPUs that a variant is meant for. An end that is zero is open.
struct SmRange {
  Sm lowest;
  Sm highest;

  bool contains(Sm gpu) const;
  /// "sm_70 and newer", "sm_50 to sm_61", "every SM".
  std::string describe() const;
  bool operator==(const SmRange&) const = default;
};

/// Takes "70-" and "70+", "-61", "50-61" and "90a", with any spelling of the SMs. Throws Error.
SmRange parse_sm_range(std::string_view text);

}  // namespace anysm::arch
