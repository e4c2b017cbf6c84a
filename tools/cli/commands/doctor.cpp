#include <algorithm>

#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/os/store_files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cache/folder.hpp"
#include "cache/remote_address.hpp"
#include "cache/upkeep.hpp"
#include "cli/command.hpp"
#include "cli/commands/cache_folder.hpp"
#include "cli/output/table.hpp"
#include "compile/tool_choice.hpp"
#include "cuda/driver/driver_devices.hpp"
#include "cuda/tools/in_host.hpp"
#include "cuda/tools/nvjitlink.hpp"
#include "cuda/tools/nvrtc.hpp"
#include "cuda/tools/ptxas.hpp"
#include "jit/advice.hpp"

namespace anysm::cli {
namespace {

struct AskedTool {
  cuda::Tool tool;
  std::vector<int> sms;
};

// Loads or runs the tool, so that what is listed is known to work.
std::vector<int> ask_tool_for_sms(const cuda::Tool& tool, cuda::Compilers& compilers) {
  if (tool.kind == cuda::ToolKind::nvrtc) return cuda::Nvrtc(tool, compilers).supported_sms();
  std::vector<int> sms;
  if (tool.kind == cuda::ToolKind::ptxas) {
    for (const arch::Sm sm : cuda::Ptxas(tool, compilers).supported_sms()) {
      if (sm.suffix == 0) sms.push_back(sm.number);
    }
    return sms;
  }
  for (const int number : arch::known_sms()) {
    const bool is_own_name = arch::spelled_for(tool.version, {number}).number == number;
    if (is_own_name && cuda::NvJitLink(tool, compilers).supports({number})) sms.push_back(number);
  }
  return sms;
}

bool makes_cubins_for(const AskedTool& asked, const arch::Target& gpu) {
  const int number = arch::spelled_for(asked.tool.version, gpu.sm).number;
  return std::find(asked.sms.begin(), asked.sms.end(), number) != asked.sms.end() &&
         arch::driver_loads_cubin(*gpu.driver, asked.tool.version);
}

// Tries the nearest folder that exists, and leaves nothing behind.
void check_writable(std::string folder) {
  while (!base::file_info(folder) && base::parent_path(folder) != folder) {
    folder = base::parent_path(folder);
  }
  const std::string probe = base::join_path(folder, ".anysm-" + base::unique_name());
  const std::error_code failure = base::publish(probe + ".tmp", probe, "probe");
  base::remove_file(probe);
  if (!failure) return;
  throw base::Error(
      ANYSM_ERROR_IO,
      base::format("the cache cannot be written in '{}': {}", folder, failure.message()),
      "set ANYSM_CACHE_DIR to a writable folder");
}

class Checkup {
 public:
  explicit Checkup(Output& output) : output_(output) {}

  void run() {
    examine_driver();
    examine_toolchains();
    match_tools_to_gpus();
    examine_caches();
    output_.json["problems"] = problems_;
    output_.line(problems_.empty() ? "\nNothing to fix." : "\nTo fix");
    for (const std::string& text : problem_texts_) output_.line(base::indent(text, "  "));
  }

 private:
  void note(const base::Error& problem) {
    problems_.push_back({{"code", base::status_name(problem.code())},
                         {"message", problem.cause()},
                         {"fix", problem.fix()}});
    problem_texts_.emplace_back(problem.what());
  }

  void show(std::string_view heading, const Table& table) const {
    const std::string text = table.text();
    output_.line(base::format("{}\n{}", heading, base::indent(text.empty() ? "none" : text, "  ")));
  }

  void examine_driver() {
    output_.json["driver"] = nullptr;
    Table table;
    try {
      const cuda::Driver& driver = cuda::Driver::get();
      const std::string isa = arch::isa_of(driver.version).text();
      output_.json["driver"] = {{"version", driver.version_name()},
                                {"cuda", driver.version.text()},
                                {"ptx_isa", isa},
                                {"path", driver.path()}};
      table.add({std::string(base::trim(
                     base::format("{} for CUDA {}", driver.version_name(), driver.version.text()))),
                 "PTX up to " + isa, driver.path()});
      gpus_ = cuda::list_gpus(driver);
    } catch (const base::Error& error) {
      if (error.code() != ANYSM_ERROR_NO_DRIVER) table.add({"found, but not usable: see below"});
      note(error);
    }
    show("Driver", table);
  }

  void examine_toolchains() {
    cuda::Toolchains found = cuda::find_toolchains(cuda::Search::from_environment());
    cuda::Compilers compilers;
    Json& tools = output_.json["toolchains"] = Json::array();
    Table table;
    for (const cuda::Tool& tool : found.tools) {
      try {
        tools_.push_back({tool, ask_tool_for_sms(tool, compilers)});
        tools.push_back(describe_tool(tools_.back(), table));
      } catch (const base::Error& error) {
        found.rejected.push_back({tool.path, error.cause(), tool.found_in});
      }
    }
    if (const auto warning = cuda::in_host_warning()) note(*warning);
    Json& rejections = output_.json["rejected"] = Json::array();
    for (const cuda::Rejected& rejected : found.rejected) {
      rejections.push_back(
          {{"path", rejected.path}, {"reason", rejected.reason}, {"found_in", rejected.found_in}});
      table.add({"rejected",
                 base::format("{} ({}): {}", rejected.path, rejected.found_in, rejected.reason)});
    }
    show("\nToolchains, in order of preference", table);
    if (tools_.empty() && gpus_.empty()) {
      note({ANYSM_ERROR_NO_COMPILER, "no compiler was found, so nothing can be built without a GPU",
            "pip install nvidia-cuda-nvrtc-cu12 nvidia-cuda-nvcc-cu12, or name a toolkit in "
            "ANYSM_TOOLKITS"});
    }
  }

  Json describe_tool(const AskedTool& asked, Table& table) {
    const cuda::Tool& tool = asked.tool;
    Json json = {{"name", cuda::tool_name(tool.kind)},
                 {"version", tool.version.text()},
                 {"path", tool.path},
                 {"id", tool.id},
                 {"found_in", tool.found_in},
                 {"sms", asked.sms}};
    std::string sms = "SMs";
    for (const int number : asked.sms) sms += base::format(" {}", number);
    table.add({short_name(tool), base::format("{} ({})", tool.path, tool.found_in)});
    table.add({"", sms});
    if (tool.kind != cuda::ToolKind::nvrtc) return json;
    const std::vector<std::string> headers = cuda::toolkit_include_folders(tool);
    json["headers"] = headers;
    for (const std::string& folder : headers) table.add({"", "headers " + folder});
    if (headers.empty()) {
      const std::string suffix =
          tool.version.major < 13 ? base::format("-cu{}", tool.version.major) : "";
      note({ANYSM_ERROR_NOT_FOUND,
            tool.describe() + " has no headers, so cuda_fp16.h, libcu++ and CUB are not found",
            base::format("pip install nvidia-cuda-runtime{} nvidia-cuda-cccl{}, or install its "
                         "toolkit's development files",
                         suffix, suffix)});
    }
    return json;
  }

  void match_tools_to_gpus() {
    Json& gpus = output_.json["gpus"] = Json::array();
    Table table;
    for (const arch::Target& gpu : gpus_) {
      std::vector<cuda::Tool> installed;
      std::vector<std::string> usable;
      bool has_nvrtc = false;
      for (const AskedTool& asked : tools_) {
        installed.push_back(asked.tool);
        if (!makes_cubins_for(asked, gpu)) continue;
        usable.push_back(short_name(asked.tool));
        has_nvrtc = has_nvrtc || asked.tool.kind == cuda::ToolKind::nvrtc;
      }
      table.add({std::to_string(gpus.size()), gpu.gpu_name, gpu.sm.name(),
                 usable.empty() ? "the driver's PTX compiler only" : base::join(usable, ", ")});
      const std::string releases = jit::suitable_releases(gpu);
      if (!releases.empty())
        table.add({"", "", "", "install packages that were built for " + releases});
      gpus.push_back({{"name", gpu.gpu_name},
                      {"sm", gpu.sm.name()},
                      {"tools", usable},
                      {"builds_for", releases.empty() ? Json() : Json(releases)}});
      if (has_nvrtc) continue;
      const base::Error why = compile::no_tool_error(cuda::ToolKind::nvrtc, installed, {}, gpu);
      note({why.code(),
            base::format("no NVRTC makes machine code for {}\n{}", gpu.describe(),
                         base::indent(why.cause(), "  ")),
            why.fix()});
    }
    show("\nGPUs, and the tools that make their code", table);
    if (!gpus_.empty())
      output_.line("  `anysm check --env python` says which installed packages run on them.");
  }

  void examine_caches() {
    const cache::Options options = cache::Options::from_environment();
    for (const std::string& problem : options.problems) {
      note({ANYSM_ERROR_INVALID_ARGUMENT, problem, "correct the variable, or unset it"});
    }
    output_.json["caches"] = Json::array();
    Table table;
    for (const std::string& folder : options.read_only) {
      examine_folder(cache::Folder::read_only(folder), "read-only", table);
    }
    if (const auto folder = cache::Folder::writable(options)) {
      examine_folder(*folder, "writable", table);
    } else if (!options.folder) {
      note({ANYSM_ERROR_IO, "there is no cache folder, so every run compiles",
            "set ANYSM_CACHE_DIR or HOME"});
    }
    if (!options.remote.url.empty()) {
      const std::string url = cache::public_url(options.remote.url);
      output_.json["caches"].push_back(
          {{"kind", "remote"}, {"path", url}, {"write", options.remote.write}});
      table.add({"remote", url,
                 options.remote.write ? "read and written; not contacted" : "read; not contacted"});
    }
    show("\nCaches", table);
  }

  void examine_folder(const cache::Folder& folder, std::string_view kind, Table& table) {
    Json json = {{"kind", kind}, {"path", folder.path()}};
    std::string state = "unusable";
    try {
      if (kind == "writable") {
        folder.check_trust();
        check_writable(folder.path());
      } else if (!base::is_folder(folder.path())) {
        throw base::Error(ANYSM_ERROR_IO,
                          "the read-only cache '" + folder.path() + "' is not a folder",
                          "correct ANYSM_CACHE_READ_ONLY");
      }
      const cache::Stats stats = cache::stats(folder.path());
      json["entries"] = stats.entries;
      json["size"] = stats.space;
      state = base::format("{}, {}", count_entries(stats.entries), cache::format_size(stats.space));
    } catch (const base::Error& error) {
      note(error);
    }
    output_.json["caches"].push_back(json);
    table.add({std::string(kind), folder.path(), state});
  }

  static std::string short_name(const cuda::Tool& tool) {
    return base::format("{} {}", cuda::tool_name(tool.kind), tool.version.text());
  }

  Output& output_;
  std::vector<arch::Target> gpus_;
  std::vector<AskedTool> tools_;
  Json problems_ = Json::array();
  std::vector<std::string> problem_texts_;
};

class Doctor : public Command {
  void declare(Arguments& arguments) override {
    arguments.describe(
        "Lists the driver, the GPUs, each compiler found or rejected, and the caches, then what to "
        "fix. Each compiler is loaded and asked for its SMs. The exit status is 0 whatever it "
        "finds.");
    arguments.example("anysm doctor");
    arguments.example("ANYSM_TOOLKITS=/opt/cuda-12.9 anysm doctor --json");
  }
  void run(Output& output) override { Checkup(output).run(); }
};

const Registration kDoctor("doctor", "Show the GPUs, toolchains and caches, and what to fix",
                           make_command<Doctor>);

}  // namespace
}  // namespace anysm::cli
