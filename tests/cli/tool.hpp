#pragma once

#include <nlohmann/json.hpp>
#include <ostream>
#include <string>
#include <vector>

#include "base/os/files.hpp"
#include "support/child.hpp"

namespace anysm::test {

struct ToolRun {
  int status = 0;
  std::string out;
  std::string err;
  /// Standard output, if --json was given. The test fails unless that is one object whose `ok` and
  /// `error` agree with the status.
  nlohmann::json json;
};
std::ostream& operator<<(std::ostream& stream, const ToolRun& run);

/// Runs the real tool in a folder of its own, with a cache of its own in "cache". Of the caller's
/// ANYSM_ variables none is passed on, and it has no toolkits unless `environment` names some.
class Tool {
 public:
  Tool();

  ToolRun run(const std::vector<std::string>& arguments) const;
  /// Inside the folder that the tool runs in.
  std::string path(std::string_view relative) const;
  /// Writes a file there, with the folders on its way, and gives its path.
  std::string write(std::string_view relative, std::string_view bytes) const;

  std::string program_file;  // the build's, unless it is changed
  Environment environment;
  std::string input;  // its standard input
  /// A cap on its address space, in bytes; 0 for none.
  size_t memory_cap = 0;

 private:
  base::TempFolder folder_;
};

/// One run of a fresh Tool.
ToolRun run_anysm(const std::vector<std::string>& arguments, const Environment& environment = {});

}  // namespace anysm::test
