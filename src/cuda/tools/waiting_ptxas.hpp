#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/process.hpp"

namespace anysm::cuda {

/// ptxas spends two thirds of a small job before it opens its input, and a tenth on its exit. So
/// for a host that makes one module after another, the next ptxas is started early and waits for
/// its input, which a file lease keeps it from opening. Its cubin is taken as soon as it is
/// written. If no PTX comes, it ends by itself within a minute. Thread-safe.
class WaitingPtxas {
 public:
  struct Assembled {
    std::string cubin;
    std::string log;
    std::string input_path;  // as the log has it
  };

  /// Starts one in the place of any other, if that is possible. `words` are the program and its
  /// options.
  void start(const std::vector<std::string>& words);
  /// Also starts the next one. Nothing if none waited with these words, or if it gave no cubin for
  /// whatever reason.
  std::optional<Assembled> assemble(const std::vector<std::string>& words, std::string_view ptx,
                                    const base::Deadline& deadline);

 private:
  struct Run {
    base::ScratchFile input;
    std::optional<base::Process> process;
  };

  std::mutex mutex_;
  std::vector<std::string> words_;
  std::unique_ptr<Run> waiting_;
  std::unique_ptr<Run> exiting_;
};

}  // namespace anysm::cuda
