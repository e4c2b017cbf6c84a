#include "cuda/tools/nvrtc.hpp"

#include <algorithm>

#include "base/binary.hpp"
#include "base/os/store_files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cuda/tool_text.hpp"
#include "cuda/tools/failures.hpp"

namespace anysm::cuda {
namespace {

// NVRTC's result codes, as far as they are told apart.
constexpr int kNvrtcOutOfMemory = 1;
constexpr int kNvrtcInvalidOption = 5;
constexpr int kNvrtcCompilation = 6;
constexpr int kNvrtcBadNameExpression = 10;

constexpr arch::Cuda kFirstWithPch{12, 8};

bool has_option(const NvrtcJob& job, std::string_view name) {
  return std::any_of(job.options.begin(), job.options.end(), [&](std::string_view option) {
    return option.substr(std::min(option.find_first_not_of('-'), option.size())).starts_with(name);
  });
}

std::vector<std::string> nvrtc_options(const Tool& tool, const NvrtcJob& job) {
  const std::string sm = arch::spelled_for(tool.version, job.sm).name();
  std::vector<std::string> options = {
      job.output == NvrtcOutput::cubin ? "-arch=" + sm : "-arch=compute_" + sm.substr(3)};
  if (job.output == NvrtcOutput::cubin) options.emplace_back("-Xptxas=-v");
  if (job.output == NvrtcOutput::ltoir) options.emplace_back("-dlto");
  // The default of later releases. NVRTC 11's own is too old for its libcu++.
  if (tool.version.major == 11 && !has_option(job, "std")) options.emplace_back("-std=c++17");
  if (tool.version >= arch::Cuda{12, 9}) {
    options.emplace_back("-no-cache");  // its cache would start the driver
    // Names of internal linkage are otherwise random. Units that are linked must not share a seed.
    if (!has_option(job, "frandom-seed")) {
      const uint64_t seed = base::hash(job.source).low ^ base::hash(job.name).high;
      options.push_back(base::format("--frandom-seed={}", seed >> 33));
    }
  }
  options.insert(options.end(), job.options.begin(), job.options.end());
  return options;
}

// `none` unless the status and an error in the log both blame what NVRTC was given.
Rejection classify_nvrtc_errors(int status, std::string_view log) {
  if (status == kNvrtcInvalidOption) {
    return contains(log, "invalid value for --gpu-architecture") ? Rejection::sm
                                                                 : Rejection::option;
  }
  if (status == kNvrtcBadNameExpression) return Rejection::name_expression;
  if (status != kNvrtcCompilation || tells_of_failure(log)) return Rejection::none;
  while (!log.empty()) {  // the first error decides
    std::string_view line = take_line(log);
    if (line.starts_with('\0')) line.remove_prefix(1);  // an empty log came before that of ptxas
    if (line.starts_with("ptxas") && (contains(line, "error   :") || contains(line, "fatal   :"))) {
      return classify_ptxas_errors(line) == Rejection::option ? Rejection::option
                                                              : Rejection::assembler;
    }
    if (contains(line, "Command-line error")) return Rejection::option;
    if (line.starts_with(' ') || contains(line, ": warning")) continue;
    if (!contains(line, "error") && !contains(line, "Error")) continue;
    return line.starts_with("__nv_name_map") ? Rejection::name_expression : Rejection::input;
  }
  return Rejection::none;
}

compiler_process::Job process_job(const Tool& tool, const NvrtcJob& job) {
  using compiler_process::Task;
  compiler_process::Job made{job.output == NvrtcOutput::cubin ? Task::make_cubin
                             : job.output == NvrtcOutput::ptx ? Task::make_ptx
                                                              : Task::make_ltoir};
  made.options = nvrtc_options(tool, job);
  made.files.push_back({job.name, job.source});
  for (const NvrtcHeader& header : job.headers) made.files.push_back({header.name, header.text});
  made.name_expressions = job.name_expressions;
  return made;
}

NvrtcResult run_nvrtc(const Tool& tool, const NvrtcJob& job, CompilerProcess& process,
                      compiler_process::Job sent) {
  const std::string subject = base::format("'{}'", job.name);
  auto [reply, failure] = process.run(tool, subject, std::move(sent), job.limit);
  if (failure) return {failed(*failure)};

  NvrtcResult result{{}, std::move(reply.lowered_names), std::move(reply.ptx)};
  read_verbose_log(reply.log, result);
  if (reply.status == 0) {
    result.code = std::move(reply.code);
    if (!result.code.empty()) return result;
    return {
        rejected(Rejection::option, "the options ask for another kind of output\n" + result.log)};
  }
  const Rejection rejection = classify_nvrtc_errors(reply.status, result.log);
  if (rejection != Rejection::none) return {rejected(rejection, result.log)};
  process.end();
  if (reply.status == kNvrtcOutOfMemory) result.log += "\nout of memory";
  NvrtcResult broken{failed(tool_failure(tool, subject, result.log))};
  broken.log = std::move(result.log);
  return broken;
}

NvrtcResult run_nvrtc(const Tool& tool, const NvrtcJob& job, CompilerProcess& process) {
  return run_nvrtc(tool, job, process, process_job(tool, job));
}

base::Digest pch_key(const Tool& tool, const NvrtcJob& job) {
  base::BinaryWriter key;
  key.strings({tool.path, job.name, job.sm.name()});
  key.number(static_cast<uint64_t>(job.output));
  key.strings(job.options);
  key.digest(job.headers_digest);
  key.list(job.headers, [&](const NvrtcHeader& header) {
    key.bytes(header.name);
    key.digest(base::hash(header.text));
  });
  return base::hash(key.take());
}

// Whatever goes wrong with the header, the result is that of a plain compile.
NvrtcResult run_nvrtc_with_pch(const Tool& tool, const NvrtcJob& job, CompilerProcess& process,
                               base::Digest key) {
  if (process.headers() == nullptr) {
    const JobResult started = process.run(tool, "its start", {}, job.limit);
    if (started.failure) return {failed(*started.failure)};
  }
  PrecompiledHeaders* headers = process.headers();
  std::vector<std::string> options;
  if (headers != nullptr) options = headers->options_for(key);
  if (options.empty()) return run_nvrtc(tool, job, process);

  compiler_process::Job sent = process_job(tool, job);
  sent.options.insert(sent.options.begin(), options.begin(), options.end());
  sent.headers_folder = headers->folder();
  NvrtcResult result = run_nvrtc(tool, job, process, std::move(sent));
  if (!result.built() && PrecompiledHeaders::is_to_blame(result.log)) {
    result = run_nvrtc(tool, job, process);
    if (PrecompiledHeaders* left = process.headers()) left->give_up(key);
  } else if (PrecompiledHeaders* left = process.headers()) {
    result.used_pch = left->note_compile(key, result.built(), result.log);
  }
  return result;
}

// The seed is used only after the parse. So is the source's name, unless __BASE_FILE__ spells it.
base::Digest stored_header_key(const Tool& tool, const SlowStart& start,
                               const compiler_process::Job& sent, uint64_t addresses) {
  base::BinaryWriter key;
  key.strings({tool.id, tool.path, sent.working_folder, start.text});
  const auto names_base_file = [](const auto& file) {
    return contains(file.bytes, "__BASE_FILE__");
  };
  const auto defines_it = [](const std::string& option) {
    return contains(option, "__BASE_FILE__");
  };
  if (std::ranges::any_of(sent.files, names_base_file) ||
      std::ranges::any_of(sent.options, defines_it))
    key.bytes(sent.files[0].name);
  key.number(addresses);
  key.digest(start.headers);
  for (const std::string& option : sent.options) {
    if (!option.starts_with("--frandom-seed=")) key.bytes(option);
  }
  return base::hash(key.take());
}

// Nothing if there is to be no stored header. Whatever goes wrong with one, the result is that of a
// plain compile.
std::optional<NvrtcResult> run_nvrtc_with_stored_header(const Tool& tool, const NvrtcJob& job,
                                                        CompilerProcess& process) {
  const SlowStart& start = *job.slow_start;
  const uint64_t addresses = process.addresses_for(tool, job.limit);
  if (addresses == 0) return std::nullopt;
  compiler_process::Job sent = process_job(tool, job);
  // NVRTC knows a header in memory by its name in the working folder, which only line information
  // shows.
  const bool names_files = has_option(job, "lineinfo") || has_option(job, "generate-line-info") ||
                           has_option(job, "G") || has_option(job, "device-debug");
  sent.working_folder = names_files ? base::real_path(".") : "/";
  auto stored = start.store(base::hash(start.text), stored_header_key(tool, start, sent, addresses),
                            job.limit);
  if (!stored) return std::nullopt;
  sent.stored = *stored;
  sent.stored.watched = start.on_disk;
  if (!stored->lock.empty()) {
    sent.stored.start = start.text;
    return run_nvrtc(tool, job, process, std::move(sent));
  }

  sent.options.push_back("--use-pch=" + stored->path);
  NvrtcResult result = run_nvrtc(tool, job, process, std::move(sent));
  const anysm_status failure = result.failure ? result.failure->code() : ANYSM_OK;
  if (failure == ANYSM_ERROR_TIMEOUT || failure == ANYSM_ERROR_CANCELLED) return result;
  result.used_pch = tells_of_use(take_pch_remarks(result.log));
  if (result.used_pch && !result.failure &&
      (result.built() || !PrecompiledHeaders::is_to_blame(result.log))) {
    return result;
  }
  base::remove_file(stored->path);
  // NVRTC passed over a sound header, and would pass over the next one too.
  if (result.built()) base::publish(stored->draft, stored->path, "");
  return run_nvrtc(tool, job, process);
}

}  // namespace

std::vector<int> Nvrtc::supported_sms(base::Limit limit) const {
  return compilers_.remembered(tool_.id, [&] {
    const auto turn = compilers_.take_turn(tool_, limit);
    if (!turn) throw base::Deadline(limit).error(tool_.describe());
    JobResult result = turn->process().run(tool_, "its start", {}, limit);
    if (result.failure) throw base::Error(*result.failure);
    std::sort(result.reply.sms.begin(), result.reply.sms.end());
    return result.reply.sms;
  });
}

bool Nvrtc::supports(arch::Sm sm, base::Limit limit) const {
  // NVRTC lists numbers only, so the suffixes follow from when each was introduced.
  if (sm.suffix == 'a' && tool_.version.major < 12) return false;
  if (sm.suffix == 'f' && tool_.version < arch::Cuda{12, 9}) return false;
  const std::vector<int> sms = supported_sms(limit);
  return std::binary_search(sms.begin(), sms.end(), arch::spelled_for(tool_.version, sm).number);
}

NvrtcResult Nvrtc::compile(const NvrtcJob& job) const {
  if (job.output == NvrtcOutput::ltoir && tool_.version.major < 12) {
    return {
        rejected(Rejection::option, tool_.describe() + " cannot make LTO-IR; that needs CUDA 12")};
  }
  std::optional<base::Digest> header;
  if (job.pch != Pch::none && tool_.version >= kFirstWithPch) header = pch_key(tool_, job);
  const auto turn = compilers_.take_turn(tool_, job.limit, header);
  if (!turn) return {failed(base::Deadline(job.limit).error(tool_.describe()))};
  if (job.slow_start && tool_.version >= kFirstWithPch) {
    if (auto result = run_nvrtc_with_stored_header(tool_, job, turn->process()))
      return std::move(*result);
  }
  return header && turn->keeps(*header) ? run_nvrtc_with_pch(tool_, job, turn->process(), *header)
                                        : run_nvrtc(tool_, job, turn->process());
}

}  // namespace anysm::cuda
