#include "cuda/tools/ptxas.hpp"

#include <algorithm>

#include "base/os/lifetime.hpp"
#include "base/os/process.hpp"
#include "base/strings.hpp"
#include "cuda/binary/cubin.hpp"
#include "cuda/tool_text.hpp"
#include "cuda/tools/failures.hpp"

namespace anysm::cuda {
namespace {

constexpr double kHelpTimeLimit = 20;
constexpr size_t kLargestSmallPtx = 32 << 10;  // beyond it the start of ptxas hardly counts

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

bool is_whole_cubin(std::string_view bytes) {
  try {
    read_cubin(bytes, "");
    return true;
  } catch (const base::Error&) {
    return false;
  }
}

std::vector<std::string> words_for(const Tool& tool, const PtxasJob& job) {
  std::vector<std::string> words{tool.path, "-arch", arch::spelled_for(tool.version, job.sm).name(),
                                 "-v"};
  if (job.relocatable) words.emplace_back("-c");
  words.insert(words.end(), job.options.begin(), job.options.end());
  return words;
}

std::optional<Outcome> run_waiting_ptxas(const Tool& tool, const PtxasJob& job,
                                         WaitingPtxas& waiting, const base::Deadline& deadline) {
  // For PTX with no kernel ptxas makes temporary files, and must get as far as deleting them.
  if (!job.may_be_followed || job.ptx.size() > kLargestSmallPtx || tool.is_script ||
      !contains(job.ptx, ".entry")) {
    return std::nullopt;
  }
  const std::vector<std::string> words = words_for(tool, job);
  waiting.start(words);
  auto made = waiting.assemble(words, job.ptx, deadline);
  if (!made || !is_whole_cubin(made->cubin)) return std::nullopt;
  Outcome outcome{.code = std::move(made->cubin)};
  read_verbose_log(replace_all(made->log, made->input_path, job.name), outcome);
  return outcome;
}

// Throws Error if it cannot be started.
Outcome run_ptxas(const Tool& tool, const PtxasJob& job, const base::Deadline& deadline) {
  const base::ScratchFile input(job.ptx);
  const base::ScratchFile output;
  base::Command command{words_for(tool, job), {&input, &output}};
  command.arguments.insert(command.arguments.begin() + 1, {input.path(), "-o", output.path()});
  base::Process process(command);
  if (!process.wait(deadline) || base::exit_has_begun())
    return failed(deadline.error(tool.describe()));
  const std::optional<int> exit_status = process.end();

  Outcome outcome;
  read_verbose_log(replace_all(process.take_printed(), input.path(), job.name), outcome);
  const std::string subject = base::format("'{}'", job.name);
  // The exit status can be lost, so the output has to speak for itself.
  const int status = exit_status.value_or(0);
  if (status >= 0 && (contains(outcome.log, "error   :") || contains(outcome.log, "fatal   :"))) {
    if (tells_of_failure(outcome.log)) return failed(tool_failure(tool, subject, outcome.log));
    return rejected(classify_ptxas_errors(outcome.log), outcome.log);
  }
  if (status == 0) outcome.code = output.read();
  if (is_whole_cubin(outcome.code)) return outcome;
  return failed(process_failure(tool, subject, exit_status, outcome.log));
}

}  // namespace

std::vector<arch::Sm> Ptxas::supported_sms() const {
  const std::string help =
      base::run_process({{tool_.path, "--help"}, {}, {kHelpTimeLimit}}).printed;
  std::string_view text = text_after(help, "\n--gpu-name").value_or("");
  text = text_after(text, "Allowed values").value_or("");
  std::vector<arch::Sm> sms;
  for (const std::string& value : base::split(text.substr(0, text.find('.')), "', \n")) {
    const auto sm = value.starts_with("sm_") ? arch::try_parse_sm(value) : std::nullopt;
    if (sm) sms.push_back(*sm);
  }
  std::stable_sort(sms.begin(), sms.end(),
                   [](arch::Sm a, arch::Sm b) { return a.number < b.number; });
  return sms;
}

bool Ptxas::supports(arch::Sm sm) const {
  const std::vector<arch::Sm> sms = supported_sms();
  return std::find(sms.begin(), sms.end(), arch::spelled_for(tool_.version, sm)) != sms.end();
}

Outcome Ptxas::assemble(const PtxasJob& job) const {
  const auto turn = compilers_.take_turn(tool_, job.limit);
  if (!turn) return failed(base::Deadline(job.limit).error(tool_.describe()));
  try {
    const base::Deadline deadline(job.limit);
    auto early = run_waiting_ptxas(tool_, job, compilers_.waiting_ptxas(), deadline);
    return early ? std::move(*early) : run_ptxas(tool_, job, deadline);
  } catch (const base::Error& error) {
    return failed(start_failure(tool_, error));
  }
}

}  // namespace anysm::cuda
