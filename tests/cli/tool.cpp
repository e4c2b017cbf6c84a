#include "cli/tool.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/path.hpp"
#include "base/strings.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

void read_contract_json(ToolRun& run) {
  run.json = nlohmann::json::parse(run.out, nullptr, false);
  ASSERT_TRUE(run.json.is_object()) << run;
  EXPECT_EQ(run.json["ok"], run.status == 0) << run;
  ASSERT_EQ(run.json.contains("error"), run.status != 0) << run;
  if (run.status == 0) return;
  EXPECT_TRUE(run.json["error"]["code"].is_string()) << run;
  EXPECT_TRUE(run.json["error"]["message"].is_string()) << run;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ToolRun& run) {
  return stream << "status " << run.status << "\nout: " << run.out << "\nerr: " << run.err;
}

Tool::Tool() : program_file(build_path("bin/anysm")) {
  for (const std::string& text : base::split(base::variables_starting("ANYSM_"), {"\0", 1})) {
    environment[text.substr(0, text.find('='))] = "";
  }
  environment["ANYSM_CACHE_DIR"] = path("cache");
  environment["ANYSM_TOOLKITS"] = "none";
  environment["XDG_CACHE_HOME"] = path("xdg");
}

ToolRun Tool::run(const std::vector<std::string>& arguments) const {
  const base::TempFolder streams;
  Program program{arguments, environment, folder_.path(), streams.path() + "/out",
                  streams.path() + "/err"};
  program.arguments.insert(program.arguments.begin(), program_file);
  program.in_file = streams.path() + "/in";
  base::write_file(program.in_file, input);
  const auto start = [&] {
    return memory_cap != 0 && !cap_address_space(memory_cap) ? 127 : execute(program);
  };
  ToolRun run{Child(start).wait(), base::read_file(program.out_file),
              base::read_file(program.err_file)};
  if (std::count(arguments.begin(), arguments.end(), "--json") > 0) read_contract_json(run);
  return run;
}

std::string Tool::path(std::string_view relative) const {
  return base::join_path(folder_.path(), relative);
}

std::string Tool::write(std::string_view relative, std::string_view bytes) const {
  base::make_folders(base::parent_path(path(relative)));
  base::write_file(path(relative), bytes);
  return path(relative);
}

ToolRun run_anysm(const std::vector<std::string>& arguments, const Environment& environment) {
  Tool tool;
  for (const auto& [name, value] : environment) tool.environment[name] = value;
  return tool.run(arguments);
}

}  // namespace anysm::test
