#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/driver/driver_link.hpp"

namespace anysm::spec {

/// A user's options, sorted by who acts on them.
struct SortedOptions {
  std::vector<std::string> nvrtc;  // one word each; defines as -DNAME=VALUE
  std::vector<std::string> defines;
  std::vector<std::string> include_folders;  // those of -isystem come last
  std::vector<std::string> pre_includes;
};

/// Takes NVRTC's spellings, with a value attached or as the next option. Throws Error
/// (invalid_argument) for those that would take a choice away from anysm, such as -arch, or
/// have a compiler read a file that is not in the key.
SortedOptions sort_options(const std::vector<std::string>& options);

/// The same options, sorted, with each include folder replaced by `move(folder)`. Throws as
/// sort_options does.
std::vector<std::string> move_include_folders(
    const std::vector<std::string>& options,
    const std::function<std::string(std::string_view folder)>& move);

/// Whether these options, as sort_options gives them, choose a C++ that has trigraphs.
bool has_trigraphs(const std::vector<std::string>& nvrtc_options);

/// What of NVRTC's options still matters once the code is PTX.
struct AssemblerOptions {
  cuda::JitSettings jit;
  std::vector<std::string> extra;         // ptxas's own, which the driver's compiler cannot take
  std::vector<std::string> safe_kernels;  // of anysm's own option --safe-kernel
  /// From twin_option(): the kernel whose twin alone is built, and the most threads of its block.
  std::string twin_of;
  unsigned twin_threads = 0;

  std::vector<std::string> for_ptxas() const;
  std::vector<std::string> for_nvjitlink() const;
  cuda::JitSettings for_driver() const;
};

AssemblerOptions assembler_options(const std::vector<std::string>& nvrtc_options);

/// The option that has a module's build give one kernel's twin: see ptx/passes/spill.cpp.
std::string twin_option(const std::string& symbol, unsigned threads);

/// The others, which act on source alone.
std::vector<std::string> source_options(const std::vector<std::string>& nvrtc_options);

/// Whether a kernel may compute or read other values without this option of NVRTC's or ptxas's.
bool changes_results(std::string_view option);

/// The options that nvcc recorded with a fatbin's PTX for the driver, in NVRTC's spelling.
std::vector<std::string> recorded_options(std::string_view recorded);

}  // namespace anysm::spec
