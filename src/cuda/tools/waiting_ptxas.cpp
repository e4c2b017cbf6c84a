#include "cuda/tools/waiting_ptxas.hpp"

#include <algorithm>

#include "base/elf.hpp"
#include "base/error.hpp"

namespace anysm::cuda {
namespace {

// Empty until all of it is there. Its two tables of headers come last.
std::string_view cubin_in(std::string_view printed) {
  constexpr size_t kElfHeaderSize = 64;
  printed.remove_prefix(std::min(printed.find("\177ELF"), printed.size()));
  if (printed.size() < kElfHeaderSize) return {};
  const auto end_of_table = [&](size_t offset_at, size_t entry_size_at) {
    return base::read_integer<uint64_t>(printed, offset_at) +
           uint64_t{base::read_integer<uint16_t>(printed, entry_size_at)} *
               base::read_integer<uint16_t>(printed, entry_size_at + 2);
  };
  const uint64_t size = std::max(end_of_table(32, 54), end_of_table(40, 58));
  return printed.substr(0, size <= printed.size() ? size : 0);
}

}  // namespace

void WaitingPtxas::start(const std::vector<std::string>& words) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || (waiting_ && words == words_)) return;
  try {
    auto run = std::make_unique<Run>();
    if (!run->input.hold()) return;
    base::Command command{words, {&run->input}};
    command.arguments.insert(command.arguments.begin() + 1,
                             {run->input.path(), "-o", "/proc/self/fd/1"});
    run->process.emplace(command);
    words_ = words;
    waiting_ = std::move(run);
  } catch (const base::Error&) {
    return;  // the next job starts its own, and reports what goes wrong
  }
}

std::optional<WaitingPtxas::Assembled> WaitingPtxas::assemble(const std::vector<std::string>& words,
                                                              std::string_view ptx,
                                                              const base::Deadline& deadline) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Run> run = words == words_ ? std::move(waiting_) : nullptr;
  lock.unlock();
  if (!run || !run->process->is_running() || !run->input.release(ptx)) return std::nullopt;
  start(words);
  run->process->wait(deadline, [](std::string_view printed) { return !cubin_in(printed).empty(); });
  const std::string printed = run->process->take_printed();
  const std::string_view cubin = cubin_in(printed);
  if (cubin.empty()) return std::nullopt;
  Assembled made{std::string(cubin), {printed.data(), cubin.data()}, run->input.path()};
  lock.lock();
  exiting_ = std::move(run);
  return made;
}

}  // namespace anysm::cuda
