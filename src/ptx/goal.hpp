#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "arch/sm.hpp"
#include "arch/versions.hpp"
#include "base/deadline.hpp"

// The GPU and the assembler that PTX is fitted to, and how far fitting may go.
namespace anysm::ptx {

class Function;
class Module;

/// What PTX must be made to fit.
struct Goal {
  /// The GPU. No table needs to know it. Its suffix is ignored: the code decides that.
  arch::Sm sm;
  /// The newest ISA that the assembler or the driver reads.
  arch::Isa isa;
  /// Whether instructions may be replaced. The header is rewritten either way.
  bool lower = true;
  /// Skips the analysis of code that may need the thread scheduling of sm_70.
  bool assume_safe = false;
  /// Removes `.loc`, `.file` and debug sections.
  bool drop_line_info = false;
  /// Whether a header that fits proves that the code does. Compilers do not check inline assembly
  /// when they write PTX, so turn this off for their output, or after an assembler refused it.
  bool trust_header = true;
  /// For the analysis of thread scheduling, which alone can take long.
  base::Limit limit{};
  /// Does for single kernels, by their symbols, what `assume_safe` does for all.
  std::function<bool(std::string_view symbol)> is_declared_safe{};
  /// The GPU that will really run the code, where `sm` is an older one that is being rehearsed.
  arch::Sm real_sm{};
  /// Whether the result is for OptiX, whose calls then stay as they are. CUDA has none of them.
  bool allows_optix = false;
  /// If it is not 0, the one selected kernel becomes its own twin, for blocks of up to this many
  /// threads. A twin keeps the shared memory that does not fit in global memory.
  unsigned spilling_threads = 0;
  /// The most threads that the blocks of some kernels may have, unless those say so themselves.
  std::map<std::string_view, unsigned> block_limits{};
  /// All PTX of the link that the module is part of, to see what its calls into the others do.
  std::vector<const Module*> linked{};
  /// Is shown each function after each pass, to print or verify it.
  std::function<void(std::string_view pass, const Function& function)> after_pass{};
};

}  // namespace anysm::ptx
