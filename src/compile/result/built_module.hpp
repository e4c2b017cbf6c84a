#pragma once

#include <optional>
#include <string>
#include <vector>

#include <array>
#include <set>
#include <span>
#include "arch/target.hpp"
#include "base/error.hpp"
#include "compile/result/kernel_info.hpp"
#include "cuda/driver/driver_link.hpp"
#include "cuda/find/toolchains.hpp"
#include "spec/resolved_spec.hpp"

// What building a module for one target gives.
namespace anysm::compile {

enum class Verdict { native, lowered, fallback };
const char* verdict_name(Verdict verdict);

/// What a module was built from. Several inputs that were linked are `linked`, or else `lto`.
enum class BuiltFrom { source, ptx, cubin, linked, lto };
inline constexpr std::array kBuiltFromNames{"source", "ptx", "cubin", "linked", "lto"};

struct Compiler {
  enum Kind { none, nvrtc, ptxas, nvjitlink, driver, prebuilt };  // the last for a shipped cubin
  static constexpr std::array kNames{"", "NVRTC", "ptxas", "nvJitLink", "driver", "prebuilt"};

  static Compiler of(const cuda::Tool& tool);
  const char* name() const { return kNames.at(kind); }
  std::string text() const;

  Kind kind = none;
  arch::Cuda version{};
};

struct Spill {
  std::string symbol;
  int bytes = 0;
};

/// What the driver loads in one call.
struct Binary {
  enum class Kind { cubin, ptx };

  Kind kind = Kind::cubin;
  std::string code;
  Compiler compiler;
  arch::Cuda lowest_driver{};
  cuda::JitSettings jit{};      // for PTX
  std::vector<Spill> spills{};  // of each kernel, where the compiler said
  /// Of those kernels that fitting changed or refused.
  std::vector<KernelOutcome> outcomes{};
  bool is_all_known = false;  // as ptx::Fitted has it; it is not stored

  /// The kernel with its outcome here.
  KernelInfo with_outcome(KernelInfo kernel) const;
  ptx::LaunchNeeds needs_of(const KernelInfo& kernel) const;
  /// As an entry for cuda::write_fatbin.
  std::string fatbin_entry() const;
  /// What the driver must be given in place of `code`, or it would not see all options. Empty if
  /// `code` will do.
  std::string wrapped_for_driver() const;
};

/// A variable that a kernel or the host may write. Loading it twice would split its state.
struct VariableInfo {
  std::string symbol;
  std::string name;
  size_t group = 0;
  /// False if no kernel can reach it. NVRTC makes such a variable of every constexpr.
  bool is_used = true;
  uint64_t size = 0;       // 0 in an entry of the first format
  bool is_written = true;  // false if it is known that no kernel can write it
};

/// Where the PTX of a module that is built a few kernels at a time comes from, and how it is
/// batched.
struct Split {
  size_t variant = 0;
  size_t form = 0;
  std::vector<size_t>
      batch_ends;  // a batch is the groups up to its end; the last end is their count
};

using Groups = std::vector<size_t>;  // ascending
Groups group_range(size_t begin, size_t end);

/// Something that may be wrong with code that was built all the same.
struct Warning {
  std::string cause;  // the same for all modules that have this trouble
  std::string text;
};

/// A group is kernels and variables that must be loaded together. Either `binaries` has one binary
/// for each group, or `split` is set and binaries are built when they are needed. The kernels of
/// a split module may not have been looked at yet: their binaries have their outcomes.
struct BuiltModule {
  Verdict verdict = Verdict::native;
  std::string variant;
  BuiltFrom input = BuiltFrom::source;
  std::string reason;  // what was passed over, and what was lowered; empty when native
  int cuda_arch = 0;
  Compiler compiler;  // of the binaries, or the one that is expected to make them
  arch::Cuda lowest_driver{};
  std::vector<KernelInfo> kernels;
  std::vector<spec::Instance> instances;
  std::vector<VariableInfo> variables;
  std::vector<Binary> binaries;
  std::optional<Split> split;
  std::vector<Warning> warnings{};
  std::vector<spec::KernelType> kernel_types{};

  /// Gives the kernels their outcomes, and makes the verdict and the reason say what was lowered.
  void take_outcomes(std::span<const KernelOutcome> outcomes);

  const char* input_name() const { return kBuiltFromNames.at(static_cast<size_t>(input)); }
  size_t group_count() const { return split ? split->batch_ends.back() : binaries.size(); }
  Groups all_groups() const { return group_range(0, group_count()); }
  /// All groups, in the batches that are built together.
  std::vector<Groups> batches() const;
  /// The batch that has this group, of a split module.
  Groups batch_with(size_t group) const;
  /// Null if no kernel has this name; throws Error (not_found) if several do.
  const KernelInfo* find_kernel(std::string_view name) const;
  /// As in C++, such as "float const*": one for each parameter, and empty where it is not known.
  std::vector<std::string> parameter_types(const KernelInfo& kernel) const;
  const VariableInfo* find_variable(std::string_view name) const;
  /// The first variable that a kernel can reach, or null.
  const VariableInfo* first_used_variable() const;
  /// The first of those that a kernel may write, or null.
  const VariableInfo* first_written_variable() const;
  /// The first kernel that cannot run, or null.
  const KernelInfo* first_refused() const;
};

/// "slower replacements stand in for mma, redux".
std::string describe_rules(const std::set<std::string>& rules);

}  // namespace anysm::compile
