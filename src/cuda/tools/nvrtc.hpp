#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "arch/sm.hpp"
#include "base/hash.hpp"
#include "cuda/find/toolchains.hpp"
#include "cuda/tools/compilers.hpp"
#include "cuda/tools/outcome.hpp"

namespace anysm::cuda {

enum class NvrtcOutput { cubin, ptx, ltoir };

/// Precompiled headers of one process, from NVRTC 12.8 on. They hold the #include lines at the top
/// of the source, headers in memory too, and serve only the compiler process that made them. For a
/// CUB kernel, the compile that creates one takes 1.3 times as long as a plain one and writes 170
/// MB; each later one is 8 times faster, and gives the same code. A kernel with small headers gains
/// 30 ms. So ask for one when a second compile of slow source is likely. Warnings from headers are
/// not repeated in later compiles. NVRTC does not notice edits, so each header is kept for one
/// digest, set of headers in memory, options, name and SM. A process keeps its last four, in
/// private folders that go with it.
enum class Pch { none, create_or_use };

struct NvrtcHeader {
  std::string name;  // as written in #include
  std::string text;
};

/// The directives at the start of a source, up to the last #include that is slow to parse. With a
/// store they are precompiled for later processes too, which takes the place of `Pch`.
struct SlowStart {
  std::string text;
  base::Digest headers;              // of all in memory that it can reach
  std::vector<std::string> on_disk;  // the files and folders that it can reach
  /// Where the header with this key is, or is to be written if its `lock` is set. Nothing if there
  /// is to be none. It may wait for a header that is being written. `start` is the same for all
  /// headers of this text.
  std::function<std::optional<compiler_process::StoredHeader>(base::Digest start, base::Digest key,
                                                              base::Limit)>
      store;
};

struct NvrtcJob {
  std::string source;
  std::string name;  // for messages and __FILE__
  std::vector<NvrtcHeader> headers;
  /// Passed as they are, after the SM and the options that anysm always gives.
  std::vector<std::string> options;
  std::vector<std::string> name_expressions;
  arch::Sm sm;  // under either name, for sm_101 and sm_110
  NvrtcOutput output = NvrtcOutput::cubin;
  base::Limit limit{};

  /// Ignored by an NVRTC without precompiled headers.
  Pch pch = Pch::none;
  /// Must cover every header on disk that the source can reach.
  base::Digest headers_digest;
  std::optional<SlowStart> slow_start{};
};

struct NvrtcResult : Outcome {
  std::vector<std::string> lowered_names;  // one for each name expression
  std::string ptx;                         // what a cubin was assembled from
  bool used_pch = false;
};

/// One NVRTC library, run in compiler processes. It never starts the driver. Thread-safe.
class Nvrtc {
 public:
  Nvrtc(Tool tool, Compilers& compilers) : tool_(std::move(tool)), compilers_(compilers) {}

  const Tool& tool() const { return tool_; }
  /// As the library reports them: ascending, without suffixes, in its own spelling. Throws the
  /// failure if it cannot be asked.
  std::vector<int> supported_sms(base::Limit limit = {}) const;
  /// Under either name, and with the suffix. Throws likewise.
  bool supports(arch::Sm sm, base::Limit limit = {}) const;

  NvrtcResult compile(const NvrtcJob& job) const;

 private:
  Tool tool_;
  Compilers& compilers_;
};

}  // namespace anysm::cuda
