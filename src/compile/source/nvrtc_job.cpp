#include "compile/source/nvrtc_job.hpp"

#include <algorithm>

#include "base/binary.hpp"
#include "base/os/files.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "compile/source/nvcc_allowances.hpp"
#include "compile/source/slow_headers.hpp"
#include "cuda/tool_text.hpp"
#include "cuda/tools/failures.hpp"
#include "cuda/tools/nvrtc_log.hpp"
#include "spec/nvcc_options.hpp"
#include "spec/options.hpp"

namespace anysm::compile {
namespace {

bool has_option(const std::vector<std::string>& options, std::string_view name) {
  return std::any_of(options.begin(), options.end(), [&](const std::string& option) {
    return option.starts_with(name) || option.starts_with(base::format("-{}", name));
  });
}

// NVRTC puts the current folder before the names of sources in memory, where no such file need be.
void drop_current_folder(std::string& ptx) {
  std::string prefix = "\"";
  for (const char c : base::join_path(base::real_path("."), "")) {
    prefix += c == '/' && base::on_windows() ? R"(\\)" : std::string(1, c);
  }
  for (size_t at = 0; (at = ptx.find("\t.file\t", at)) != std::string::npos; ++at) {
    const size_t quote = ptx.find('"', at);
    if (quote != std::string::npos && prefix.size() > 2 &&
        ptx.compare(quote, prefix.size(), prefix) == 0) {
      ptx.erase(quote + 1, prefix.size() - 1);
    }
  }
}

// The toolkit's own headers go with its NVRTC, and no others but these are read from disk.
base::Digest digest_of_disk(const cuda::Tool& nvrtc,
                            const std::vector<spec::HeaderRecord>& foreign) {
  base::BinaryWriter all;
  all.bytes(nvrtc.id);
  for (const spec::HeaderRecord& header : foreign) all.digest(header.content);
  return base::hash(all.take());
}

// The compiler read these from disk, so the result stands only if they are what it is recorded
// with.
void note_headers(std::vector<spec::HeaderRecord> headers, const cuda::NvrtcResult& result,
                  const cuda::Tool& nvrtc, const std::vector<std::string>& folders,
                  const std::string& subject, BuildRecord& record) {
  for (const spec::HeaderRecord& header : headers) {
    if (spec::look_up_header(header.name, folders) == header) continue;
    record.fail(
        {ANYSM_ERROR_IO,
         base::format("the header '{}' changed while {} was compiled", header.name, subject),
         "try again"});
  }
  if (const std::optional<std::string> missing = missing_header(result)) {
    headers.push_back(spec::look_up_header(*missing, folders));
    if (headers.back().exists()) record.fail(cuda::tool_failure(nvrtc, subject, result.log));
  }
  for (spec::HeaderRecord& header : headers) {
    record.note_header({std::move(header), nvrtc.version.major});
  }
}

cuda::NvrtcResult compile_and_note_headers(cuda::NvrtcJob job, const cuda::Tool& nvrtc,
                                           const std::vector<std::string>& folders,
                                           BuildContext& context) {
  std::map<std::string_view, std::string_view> in_memory;
  for (const cuda::NvrtcHeader& header : job.headers) in_memory.emplace(header.name, header.text);
  std::string start;
  for (const std::string& option : job.options) {
    if (const auto header = cuda::text_after(option, "--pre-include="))
      start += base::format("#include <{}>\n", *header);
    if (option.starts_with("-D")) start += "#define " + option + '\n';
  }
  ToolkitUse use{
      spec::ToolkitHeaders::reached_from(start + job.source, std::move(in_memory), folders),
      nvrtc.version.major};
  const std::string name = job.name;
  cuda::NvrtcResult result = context.compile(nvrtc, std::move(job));
  if (!use.headers.is_untouched(folders)) {
    context.record.fail({ANYSM_ERROR_IO,
                         base::format("CUDA's headers changed while '{}' was compiled", name),
                         "try again"});
  }
  std::vector<ToolkitUse>& noted = context.record.toolkit_headers;
  if (!use.headers.names.empty() && std::ranges::count(noted, use) == 0)
    noted.push_back(std::move(use));
  return result;
}

std::vector<std::string> options_of_job(const SourceJob& job) {
  std::vector<std::string> options = spec::options_for_nvrtc(job.input.options);
  if (!has_option(options, "-std")) options.emplace_back("--std=c++17");
  if (job.relocatable && !has_option(options, "-rdc")) options.emplace_back("-rdc=true");
  if (!has_option(options, "-default-device") &&
      !has_option(options, "-device-as-default-execution-space")) {
    options.emplace_back("-default-device");
  }
  return options;
}

// Compiles again as long as the errors ask for something more that nvcc would allow. If none of
// that helps, the try with the fewest errors says best what is wrong.
cuda::NvrtcResult compile_with_allowances(const SourceJob& job, const cuda::NvrtcJob& common,
                                          const cuda::Tool& nvrtc,
                                          const std::vector<std::string>& folders,
                                          const std::vector<spec::HeaderRecord>& foreign,
                                          BuildContext& context) {
  constexpr int kMostTries = 6;
  const bool may_store = context.header_store && has_slow_headers(*job.input.source());
  const bool is_blank = has_option(job.input.options, spec::kNoStandardHeaders);
  Allowances allowances(is_blank ? StandardHeaders::blank : StandardHeaders::own);
  cuda::NvrtcResult best;
  for (int tries = 1;; ++tries) {
    cuda::NvrtcJob given = common;
    allowances.apply(*job.input.source(), folders, given);
    if (job.questions != nullptr) job.questions->add_to(given);
    if (may_store) given.slow_start = slow_start_of(given, folders, foreign);
    if (given.slow_start) given.slow_start->store = context.header_store;
    cuda::NvrtcResult result = compile_and_note_headers(std::move(given), nvrtc, folders, context);
    if (result.used_pch) context.log.debug("its headers were precompiled");
    if (result.built() || result.rejection == cuda::Rejection::assembler) return result;
    const bool goes_on = tries < kMostTries && allowances.grant_for(result.log);
    if (goes_on || tries > 1) context.log.debug(base::format("try {}: {}", tries, result.log));
    if (tries == 1 || cuda::errors_in(result.log).size() <= cuda::errors_in(best.log).size()) {
      best = std::move(result);
    }
    if (!goes_on) return best;
  }
}

}  // namespace

cuda::NvrtcResult run_source_job(const SourceJob& job, const cuda::Tool& nvrtc,
                                 BuildContext& context) {
  const base::Stopwatch watch;
  const spec::InputForm& source = *job.input.source();
  cuda::NvrtcJob given{"",     source.name, {}, options_of_job(job), job.instantiations,
                       job.sm, job.output};
  const cuda::JitSettings asked = spec::assembler_options(job.input.options).jit;
  const bool lines_for_messages =
      job.output == cuda::NvrtcOutput::ptx && !asked.line_info && !asked.debug_info;
  if (lines_for_messages) given.options.emplace_back("-lineinfo");
  const std::vector<std::string> folders = cuda::toolkit_include_folders(nvrtc);
  std::vector<spec::HeaderRecord> foreign = spec::foreign_headers(job.input, folders);
  if (context.precompile_headers == Precompile::yes ||
      (context.precompile_headers == Precompile::if_slow && has_slow_headers(source))) {
    given.pch = cuda::Pch::create_or_use;
    given.headers_digest = digest_of_disk(nvrtc, foreign);
  }

  const std::string subject = base::format("'{}'", source.name);
  context.record.note_use(nvrtc);
  context.log.debug(
      base::format("compiling {} for {} with {}", subject, job.sm.name(), nvrtc.describe()));
  cuda::NvrtcResult result = compile_with_allowances(job, given, nvrtc, folders, foreign, context);
  note_headers(std::move(foreign), result, nvrtc, folders, subject, context.record);
  if (lines_for_messages) drop_current_folder(result.code);
  context.record.compile_seconds += watch.seconds();
  if (result.rejection == cuda::Rejection::option) {
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                      base::format("{} does not take an option of {}:\n{}", nvrtc.describe(),
                                   subject, base::indent(result.log, "  ")),
                      "leave it out: NVRTC has fewer options than nvcc");
  }
  return result;
}

std::optional<std::string> missing_header(const cuda::NvrtcResult& result) {
  if (result.built()) return std::nullopt;
  for (std::string_view log = result.log; !log.empty();) {
    const std::string_view line = cuda::take_line(log);
    const auto rest = cuda::text_after(line, " open source file \"");
    if (rest && !line.starts_with(' ')) return std::string(rest->substr(0, rest->find('"')));
  }
  return std::nullopt;
}

}  // namespace anysm::compile
