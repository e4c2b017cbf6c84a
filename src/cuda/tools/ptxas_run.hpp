#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/process.hpp"

namespace anysm::cuda {

/// One run of ptxas, with its files. Starting it throws Error.
struct PtxasRun {
  explicit PtxasRun(std::string_view ptx = {}) : input(ptx) {}

  /// `words` are the program and its options.
  void start(std::vector<std::string> words);

  base::ScratchFile input;
  base::ScratchFile output;
  std::optional<base::Process> process;
};

/// ptxas spends two thirds of a small job before it opens its input. So for a host that makes one
/// module after another, the next ptxas is started early, and waits there. If no PTX comes, it ends
/// by itself within a minute. Thread-safe.
class WaitingPtxas {
 public:
  /// The one that waits, now at work on this PTX. Null if none waits with these words.
  std::unique_ptr<PtxasRun> take(const std::vector<std::string>& words, std::string_view ptx);
  /// Starts one in the place of any other. Does nothing if that is not possible.
  void start(const std::vector<std::string>& words);

 private:
  std::mutex mutex_;
  std::vector<std::string> words_;
  std::unique_ptr<PtxasRun> run_;
};

}  // namespace anysm::cuda
