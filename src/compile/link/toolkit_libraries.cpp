#include "compile/link/toolkit_libraries.hpp"

#include <algorithm>

#include "arch/symbols.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "compile/source/source_compiler.hpp"
#include "cuda/tool_text.hpp"

namespace anysm::compile {
namespace {

constexpr std::string_view kAnchor = "anysm_libdevice_anchor";

}  // namespace

bool is_of_device_runtime(std::string_view symbol) {
  constexpr std::string_view kPrefix = "cuda";
  return symbol.starts_with("__cudaCDP") ||
         (symbol.starts_with(kPrefix) && symbol.size() > kPrefix.size() &&
          symbol[kPrefix.size()] >= 'A' && symbol[kPrefix.size()] <= 'Z');
}

bool is_of_libdevice(std::string_view symbol) {
  return symbol.starts_with("__nv_") && !symbol.starts_with("__nv_static_") &&
         symbol.find_first_of("$%") == std::string_view::npos;
}

cuda::LinkInput device_runtime(const cuda::Tool& nvjitlink) {
  for (const std::string& library : {base::real_path(nvjitlink.path), nvjitlink.path}) {
    // Beside the linker, in CUDA 12's wheel of the runtime, and in a toolkit for Windows.
    for (const char* place :
         {"libcudadevrt.a", "../../cuda_runtime/lib/libcudadevrt.a", "../lib/x64/cudadevrt.lib",
          "../../lib/x64/cudadevrt.lib", "../../cuda_runtime/lib/x64/cudadevrt.lib"}) {
      const std::string path = base::join_path(base::parent_path(library), place);
      if (!base::is_file(path)) continue;
      return {cuda::LinkKind::archive, base::file_name(path), base::read_file(path)};
    }
  }
  throw base::Error(
      ANYSM_ERROR_LINK,
      base::format("a kernel calls CUDA's device runtime, and there is no libcudadevrt beside {}",
                   nvjitlink.describe()),
      base::format("install it there (pip install nvidia-cuda-runtime{})",
                   nvjitlink.version.major < 13 ? "-cu12" : ""));
}

void hide_device_runtime(BuiltModule& built) {
  const auto is_its = [](const auto& item) { return arch::belongs_to_device_runtime(item.symbol); };
  std::erase_if(built.kernels, is_its);
  std::erase_if(built.variables, is_its);
}

// A table of their addresses makes NVRTC emit the functions, with their true parameters.
std::string libdevice_ptx(const std::vector<std::string>& functions, BuildContext& context) {
  std::string text;
  for (const std::string& name : functions) {
    text += base::format("extern \"C\" __device__ void {}();\n", name);
  }
  text +=
      base::format("__device__ void (*{}[])() = {{{}}};\n", kAnchor, base::join(functions, ","));
  const spec::Input input{{{spec::FormKind::source, "libdevice", std::move(text)}}, {}};
  const std::string emitted =
      SourceCompiler(input, {}, SourceUse::link, context).for_gpu().or_throw().code;

  std::string ptx;
  for (std::string_view rest = emitted; !rest.empty();) {
    const std::string_view line = cuda::take_line(rest);
    if (cuda::contains(line, kAnchor)) continue;
    std::string_view name = base::trim(line.substr(line.rfind(' ') + 1));
    if (name.ends_with("()")) name.remove_suffix(1);
    if (name.ends_with('(')) name.remove_suffix(1);
    const bool is_wanted = std::find(functions.begin(), functions.end(), name) != functions.end();
    if (is_wanted && line.starts_with(".extern")) {
      throw base::Error(ANYSM_ERROR_LINK,
                        base::format("'{}' is undefined: libdevice has no such function", name),
                        "add the input that defines it");
    }
    ptx += base::format("{}{}\n", is_wanted && line.starts_with(".func") ? ".weak " : "", line);
  }
  return ptx;
}

}  // namespace anysm::compile
