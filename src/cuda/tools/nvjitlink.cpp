#include "cuda/tools/nvjitlink.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "cuda/tool_text.hpp"
#include "cuda/tools/failures.hpp"
#include "cuda/tools/link_checks.hpp"

namespace anysm::cuda {
namespace {

constexpr int kUnrecognizedOption = 1;
constexpr int kUnknownSm = 16;
constexpr int kDroppedSm = 17;

int link_kind_number(LinkKind kind) {
  if (kind == LinkKind::cubin) return 1;
  if (kind == LinkKind::ptx) return 2;
  if (kind == LinkKind::archive) return 6;
  return kind == LinkKind::ltoir ? 3 : 4;
}

std::vector<std::string> link_options(const Tool& tool, const LinkJob& job) {
  std::vector<std::string> options = job.options;
  options.push_back("-arch=" + arch::spelled_for(tool.version, job.sm).name());
  // Its cache would start the driver.
  if (tool.version >= arch::Cuda{12, 6}) options.emplace_back("-no-cache");
  const auto is_ir = [](const LinkInput& input) { return input.kind == LinkKind::ltoir; };
  if (std::any_of(job.inputs.begin(), job.inputs.end(), is_ir) &&
      std::find(options.begin(), options.end(), "-lto") == options.end()) {
    options.emplace_back("-lto");
  }
  return options;
}

// Some errors, a symbol defined twice among them, are printed and then reported as success.
bool reports_an_error(std::string_view printed) {
  return contains(printed, "error   :") || contains(printed, "fatal   :");
}

Rejection classify_link_errors(std::string_view log) {
  for (const char* phrase : {"Undefined reference", "Multiple definition", "multiply defined",
                             "Unresolved extern", "Duplicate"}) {
    if (contains(log, phrase)) return Rejection::symbol;
  }
  return classify_ptxas_errors(log);
}

compiler_process::Job process_job(const Tool& tool, const LinkJob& job) {
  compiler_process::Job made{.task = compiler_process::Task::link,
                             .options = link_options(tool, job)};
  for (const LinkInput& input : job.inputs) {
    made.files.push_back({input.name, input.bytes, link_kind_number(input.kind)});
    if (input.kind == LinkKind::ptx) made.files.back().bytes += '\0';  // its size must take it in
  }
  return made;
}

std::string without_chatter(std::string_view log) {
  std::vector<std::string> lines = base::split(log, std::string_view("\n\0", 2));
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("INFO: "); });
  return base::join(lines, "\n");
}

Outcome judge_link(const Tool& tool, const LinkJob& job, std::string_view subject,
                   compiler_process::Reply reply) {
  using Step = compiler_process::Reply::Step;
  const std::string log = without_chatter(reply.log);
  if (reply.status == 0 && !reports_an_error(log)) {
    if (auto wrong = check_link_output(tool, job, reply.code)) return std::move(*wrong);
    return {.code = std::move(reply.code), .log = log};
  }
  // Its status for an undefined symbol is the one for a fault of its own, so the log must
  // tell. 12.8 and 12.9 call an SM that they lack an internal error.
  const bool lacks_the_sm =
      reply.stopped_at == Step::create && !arch::release_supports(tool.version, job.sm) &&
      (reply.status == kUnknownSm || reply.status == kDroppedSm || contains(log, "arch state"));
  const bool is_unexplained =
      reply.stopped_at == Step::collect ? !reports_an_error(log) : log.empty();
  if (!lacks_the_sm && (tells_of_failure(log) || is_unexplained)) {
    return failed(tool_failure(tool, subject, base::format("code {}\n{}", reply.status, log)));
  }
  if (reply.stopped_at == Step::create) {
    const bool is_option = reply.status == kUnrecognizedOption && !contains(log, "-arch=");
    return rejected(is_option ? Rejection::option : Rejection::sm,
                    base::format("cannot link for {} with these options\n{}", job.sm.name(), log));
  }
  const std::string step = reply.stopped_at == Step::add
                               ? base::format("cannot add '{}'", job.inputs.at(reply.file).name)
                               : "cannot complete the link";
  return rejected(classify_link_errors(log),
                  reply.status != 0 ? base::format("{} (code {})\n{}", step, reply.status, log)
                                    : base::format("{}\n{}", step, log));
}

}  // namespace

bool NvJitLink::supports(arch::Sm sm, base::Limit limit) const {
  // There is no query, and releases refuse an SM at different steps, so link an empty kernel.
  const auto ask = [&] {
    const std::string ptx =
        ".version 6.4\n.target sm_50\n.address_size 64\n.visible .entry k(){ret;}";
    const Outcome outcome = link({{{LinkKind::ptx, "an empty kernel", ptx}}, sm, {}, {"k"}, limit});
    if (outcome.failure) throw base::Error(*outcome.failure);
    return outcome.built() ? std::vector{sm.number} : std::vector<int>();
  };
  return !compilers_.remembered(tool_.id + sm.name(), ask).empty();
}

Outcome NvJitLink::link(const LinkJob& job) const {
  if (auto wrong = check_link_inputs(job)) return std::move(*wrong);
  const auto turn = compilers_.take_turn(tool_, job.limit);
  if (!turn) return failed(base::Deadline(job.limit).error(tool_.describe()));
  const std::string subject = base::format("'{}'", job.inputs[0].name);
  JobResult result = turn->process().run(tool_, subject, process_job(tool_, job), job.limit);
  if (result.failure) return failed(*result.failure);
  Outcome outcome = judge_link(tool_, job, subject, std::move(result.reply));
  if (!outcome.built()) turn->process().end();  // it leaks, and may have kept its lock
  return outcome;
}

}  // namespace anysm::cuda
