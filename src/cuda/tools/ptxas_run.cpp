#include "cuda/tools/ptxas_run.hpp"

#include "base/error.hpp"

namespace anysm::cuda {

void PtxasRun::start(std::vector<std::string> words) {
  words.insert(words.begin() + 1, {input.path(), "-o", output.path()});
  process.emplace(base::Command{std::move(words), {&input, &output}});
}

std::unique_ptr<PtxasRun> WaitingPtxas::take(const std::vector<std::string>& words,
                                             std::string_view ptx) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<PtxasRun> run = words == words_ ? std::move(run_) : nullptr;
  lock.unlock();
  return run && run->process->is_running() && run->input.release(ptx) ? std::move(run) : nullptr;
}

void WaitingPtxas::start(const std::vector<std::string>& words) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || (run_ && words == words_)) return;
  try {
    auto run = std::make_unique<PtxasRun>();
    if (!run->input.hold()) return;
    run->start(words);
    words_ = words;
    run_ = std::move(run);
  } catch (const base::Error&) {
    return;  // the next job starts its own, and reports what goes wrong
  }
}

}  // namespace anysm::cuda
