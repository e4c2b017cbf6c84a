#include "helpers.hpp"

#include <map>

#include "base/os/files.hpp"
#include "base/os/process.hpp"
#include "base/strings.hpp"
#include "cuda/tools/nvrtc.hpp"
#include "support/compilers.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

cuda::Tool real_tool(int major, cuda::ToolKind kind) {
  static std::map<int, cuda::Toolchains> found;
  if (!found.contains(major))
    found[major] = cuda::find_toolchains({std::vector{toolkit_root(major)}});
  for (const cuda::Tool& tool : found[major].tools) {
    if (tool.kind == kind) return tool;
  }
  throw std::runtime_error(base::format("no {} in {}", cuda::tool_name(kind), toolkit_root(major)));
}

}  // namespace

ptx::Module module_of(const std::string& rest, const std::string& target, const std::string& isa) {
  return ptx::Module::parse(
      base::format(".version {}\n.target {}\n.address_size 64\n{}", isa, target, rest), "k.ptx");
}

std::string kernel_of(const std::string& name, const std::string& body,
                      const std::string& directives) {
  return base::format(
      ".visible .entry {}() {} {{ .reg .pred p; .reg .b16 h; .reg .b32 r; .reg .b64 d; {} ret; "
      "}}\n",
      name, directives, body);
}

std::string ptx_of_source(const std::string& path, int major, int sm,
                          const std::vector<std::string>& options) {
  const cuda::Tool tool = real_tool(major, cuda::ToolKind::nvrtc);
  cuda::NvrtcJob job{.source = base::read_file(source_path(path)),
                     .name = path,
                     .options = options,
                     .sm = {sm},
                     .output = cuda::NvrtcOutput::ptx};
  for (const std::string& folder : cuda::toolkit_include_folders(tool))
    job.options.push_back("-I" + folder);
  job.options.insert(job.options.end(), {"-std=c++17", "-w"});
  const cuda::NvrtcResult result = cuda::Nvrtc(tool, test::compilers()).compile(job);
  if (!result.built()) throw std::runtime_error(result.log);
  return result.code;
}

ptx::Goal goal_of(const std::string& sm, const std::string& isa) {
  return {arch::parse_sm(sm), arch::parse_isa(isa)};
}

ptx::Fitted fit_whole(const ptx::Module& module, const ptx::Goal& goal) {
  return ptx::fit(module, goal, ptx::Selection::whole(module));
}

std::string run_ptxas(int major, const std::string& text, const std::string& arch, bool& ok) {
  const base::ScratchFile input(text);
  const base::ScratchFile output;
  const base::ProcessResult result =
      base::run_process({{real_tool(major, cuda::ToolKind::ptxas).path, "-O0", "-arch=" + arch,
                          input.path(), "-o", output.path()},
                         {&input, &output}});
  ok = result.status == 0;
  return result.printed;
}

testing::AssertionResult assembles(const ptx::Fitted& fitted) {
  const int major = fitted.isa <= arch::Isa{7, 8} ? 11 : fitted.isa <= arch::Isa{8, 8} ? 12 : 13;
  bool ok = false;
  const std::string log = run_ptxas(major, fitted.text, fitted.target.name(), ok);
  return ok ? testing::AssertionSuccess()
            : testing::AssertionFailure() << log << fitted.text.substr(0, 2000);
}

testing::AssertionResult is_refused(const ptx::Outcome& outcome, anysm_status code,
                                    std::initializer_list<std::string> phrases) {
  if (outcome.verdict != ptx::Verdict::refused) return testing::AssertionFailure() << "not refused";
  return fails_with([&] { throw base::Error(*outcome.error); }, code, phrases);
}

}  // namespace anysm::test
