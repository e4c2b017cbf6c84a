#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "arch/target.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "compile/attempt.hpp"
#include "compile/tool_choice.hpp"
#include "cuda/driver/driver_link.hpp"
#include "cuda/find/toolchains.hpp"
#include "cuda/tools/nvjitlink.hpp"
#include "cuda/tools/nvrtc.hpp"
#include "cuda/tools/ptxas.hpp"
#include "ptx/goal.hpp"
#include "spec/headers/foreign.hpp"
#include "spec/headers/toolkit.hpp"

// The target and the tools of one build, and the record of what it did with them.
namespace anysm::compile {

/// Whether a source's headers are precompiled, which pays only if it is compiled again.
enum class Precompile { no, if_slow, yes };

enum class Output {
  any,    // a cubin, or else PTX for the driver
  cubin,  // PTX will not do
  ptx,    // for somebody else to assemble
};

using DriverLink = std::function<std::string(const std::vector<cuda::DriverLinkInput>& inputs,
                                             const cuda::JitSettings& settings)>;

/// A tool's failure on its way out of one try. Other code may be tried, but the result is not
/// stored.
struct ToolFailure : base::Error {
  explicit ToolFailure(const base::Error& error) : base::Error(error) {}
};

/// A header that one NVRTC could have read, or looked for in vain, in its toolkit's folders.
struct HeaderUse {
  spec::HeaderRecord header;
  int major = 0;  // of that NVRTC

  bool operator==(const HeaderUse&) const = default;
};

/// NVIDIA's headers that one compile could have read.
struct ToolkitUse {
  spec::ToolkitHeaders headers;
  int major = 0;  // of its NVRTC

  bool operator==(const ToolkitUse&) const = default;
};

/// What one build used and what it lacked, which decides where and for how long its result serves.
struct BuildRecord {
  std::vector<cuda::Tool> used;
  std::vector<HeaderUse> headers;
  std::vector<ToolkitUse> toolkit_headers;
  /// Whether something was passed over that another compiler, or a newer driver, might have built.
  bool wanted_tool = false;
  bool wanted_driver = false;
  /// The first failure of a tool. Whatever was built in spite of it must not be stored.
  std::optional<base::Error> failure;
  std::string log;  // the warnings of the tools that built something
  double compile_seconds = 0;

  void note_use(const cuda::Tool& tool);
  void note_header(HeaderUse use);
  /// Notes what might have prevented a rejection.
  void note_rejection(const base::Error& error);
  /// Throws ToolFailure; or, after a time-out or a cancellation, an Error that ends the build.
  [[noreturn]] void fail(const base::Error& error);
};

/// What one build has to work with. Not shared between threads.
struct BuildContext {
  arch::Target target;
  std::vector<cuda::Tool> tools;  // best first
  base::Log& log;
  cuda::Compilers& compilers;
  DriverLink driver_link{};  // set only beside a live GPU
  base::Limit limit{};       // for each compile
  /// Whether the same source is likely to be compiled again in this process.
  Precompile precompile_headers = Precompile::no;
  /// Where precompiled headers are kept for later processes; empty for nowhere.
  decltype(cuda::SlowStart::store) header_store{};
  /// Whether more PTX is likely to be assembled in this process.
  bool expects_more_ptx = false;
  Output output = Output::any;
  /// For Output::ptx: the newest ISA to write, in place of the one that the target's driver reads.
  std::optional<arch::Isa> output_isa{};
  decltype(ptx::Goal::after_pass) after_pass{};
  std::span<const cuda::Rejected> rejected_tools{};  // for messages
  std::vector<std::string> safe_kernels{};           // as kernels_named() takes them
  BuildRecord record{};

  /// A build runs its tools through these, so that no failure goes unrecorded. What they return is
  /// built or rejected; a failure goes to BuildRecord::fail.
  cuda::NvrtcResult compile(const cuda::Tool& nvrtc, cuda::NvrtcJob job);
  cuda::Outcome assemble(const cuda::Tool& ptxas, cuda::PtxasJob job);
  cuda::Outcome link(const cuda::Tool& nvjitlink, cuda::LinkJob job);
  /// Asks an NVRTC or an nvJitLink.
  bool supports(const cuda::Tool& tool, arch::Sm sm);

  /// The tools of this kind that may make a cubin for the target, best first.
  std::vector<const cuda::Tool*> candidates(cuda::ToolKind kind) const;
  /// Why there is none, and what to install.
  base::Error lack_of(cuda::ToolKind kind) const {
    return no_tool_error(kind, tools, rejected_tools, target);
  }
};

/// Whether an error says that this code cannot serve this target, whenever it is tried.
bool is_rejection(const base::Error& error);

/// Gives the rejections that readers of PTX, linkers and other layers throw, and the failures of
/// tools, as values. `step` returns an Attempt.
template <class Step>
auto attempt(Step step) -> decltype(step()) {
  try {
    return step();
  } catch (const ToolFailure& failure) {
    return failure;
  } catch (const base::Error& error) {
    if (!is_rejection(error)) throw;
    return error;
  }
}

}  // namespace anysm::compile
