#include "cuda/find/file_names.hpp"

#include "base/os/platform.hpp"
#include "base/strings.hpp"

namespace anysm::cuda {

std::vector<ToolName> tool_file_names() {
  const bool windows = base::on_windows();
  const auto name = [&](std::string_view library, int major, std::string_view minor) {
    if (!windows)
      return base::format("lib{}.so.{}{}{}", library, major, minor.empty() ? "" : ".", minor);
    return base::format("{}{}_{}{}_0.dll", library, library == "nvrtc" ? "64" : "", major,
                        minor.empty() ? "0" : minor);
  };
  std::vector<ToolName> names;
  for (const int major : {16, 15, 14, 13, 12}) {
    names.push_back({ToolKind::nvrtc, name("nvrtc", major, "")});
    names.push_back({ToolKind::nvjitlink, name("nvJitLink", major, "")});
  }
  if (!windows) {
    names.push_back({ToolKind::nvrtc, "libnvrtc.so"});
    names.push_back({ToolKind::nvjitlink, "libnvJitLink.so"});
  }
  for (const char* minor : {"2", "1", "0"})
    names.push_back({ToolKind::nvrtc, name("nvrtc", 11, minor)});
  for (const char* program : {"ptxas", "ptxas-blackwell"}) {
    names.push_back({ToolKind::ptxas, program_file_name(program)});
  }
  return names;
}

std::vector<std::string_view> library_name_starts() {
  if (base::on_windows()) return {"nvrtc64_", "nvJitLink_"};
  return {"libnvrtc.so", "libnvJitLink.so"};
}

std::string builtins_file_name(arch::Cuda version) {
  if (!base::on_windows()) return "libnvrtc-builtins.so." + version.text();
  return base::format("nvrtc-builtins64_{}{}.dll", version.major, version.minor);
}

std::string program_file_name(std::string name) {
  if (base::on_windows()) name += ".exe";
  return name;
}

}  // namespace anysm::cuda
