#include "cuda/find/identify.hpp"

#include "base/elf.hpp"
#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/os/loader.hpp"
#include "base/os/mapped_file.hpp"
#include "base/os/platform.hpp"
#include "base/os/process.hpp"
#include "base/path.hpp"
#include "base/pe.hpp"
#include "base/strings.hpp"
#include "cuda/find/file_names.hpp"
#include "cuda/tool_text.hpp"

namespace anysm::cuda {
namespace {

constexpr arch::Cuda kOldestNvrtc{11, 2};  // the first that can be asked for its SMs
constexpr arch::Cuda kOldestPtxas{11, 0};
constexpr double kVersionTimeLimit = 20;
constexpr const char* kOtherCpu = "is for another kind of CPU";

base::Error unusable(const std::string& reason) { return {ANYSM_ERROR_NO_COMPILER, reason}; }

// ptxas, NVRTC 11 and DLLs have no build ID, and hashing all of their tens of megabytes would take
// longer than a small compile. Any other build moves code, so its size and these samples differ.
std::string sampled_id(const std::string& path, size_t size, std::string_view version_text) {
  constexpr size_t kSamples = 16;
  constexpr size_t kSampleSize = 4096;
  std::string samples = base::format("{} {} ", version_text, size);
  samples.reserve(samples.size() + (kSamples + 1) * kSampleSize);
  for (size_t i = 0; i < kSamples; ++i) {
    samples += base::read_range(path, size / kSamples * i, kSampleSize);
  }
  samples += base::read_range(path, size - std::min(size, kSampleSize), kSampleSize);
  return base::hash(samples).hex();
}

void require_version(const Tool& tool, arch::Cuda oldest) {
  if (tool.version >= oldest) return;
  throw unusable(base::format("is {} {}; {} or later is needed", tool_name(tool.kind),
                              tool.version.text(), oldest.text()));
}

// Both libraries have their release in the names of symbols. Wheels' file names lack it.
std::optional<arch::Cuda> library_version(ToolKind kind, const base::Elf& elf) {
  const auto search = [&](std::string_view section_name, std::string_view marker) {
    const base::ElfSection* section = elf.find_section(section_name);
    return section != nullptr ? version_after(elf.content(*section), marker) : std::nullopt;
  };
  if (kind == ToolKind::nvjitlink) return search(".dynstr", "__nvJitLinkCreate_");
  if (const auto version = search(".dynstr", "__nvrtc_builtins__")) return version;
  return search(".rodata", "libnvrtc-builtins.so.");
}

// A DLL has it in its description, which is UTF-16: "NVIDIA NVRTC Library, Version 12.9.86".
std::optional<arch::Cuda> library_version(ToolKind kind, const base::Pe& dll) {
  std::string text(dll.section(".rsrc"));
  std::erase(text, '\0');
  return version_after(base::to_lower(text),
                       base::to_lower(tool_name(kind)) + " library, version ");
}

void identify_library(Tool& tool) {
  const base::MappedFile file(tool.path);
  std::optional<arch::Cuda> version;
  std::string_view id;
  if (base::on_windows()) {
    const base::Pe dll(file.bytes());
    if (!dll.is_x64()) throw unusable(kOtherCpu);
    version = library_version(tool.kind, dll);
  } else {
    const base::Elf elf(file.bytes());
    if (elf.header().machine != base::host_machine()) throw unusable(kOtherCpu);
    version = library_version(tool.kind, elf);
    if (version) id = elf.build_id();
  }
  if (!version) throw unusable(base::format("is a stub, or is not {}", tool_name(tool.kind)));
  tool.version = *version;
  tool.id =
      id.empty() ? sampled_id(tool.path, file.bytes().size(), version->text()) : base::to_hex(id);
  if (tool.kind != ToolKind::nvrtc) return;
  require_version(tool, kOldestNvrtc);
  if (builtins_path(tool).empty()) {
    throw unusable(base::format("has no {} beside it", builtins_file_name(*version)));
  }
}

// Running ptxas takes 5 ms, and a machine with PyTorch has several. Empty for a script, and for
// a file that might not start.
std::string stored_version_text(const std::string& path, std::string_view bytes) {
  const auto up_to_nul = [](std::string_view text) {
    return std::string(text.substr(0, text.find('\0')));
  };
  const auto version_in = [&](std::string_view constants) {
    return up_to_nul(text_after(constants, "Cuda compilation tools, ").value_or(""));
  };
  if (base::on_windows()) {
    const base::Pe program(bytes);
    return program.is_x64() ? version_in(program.section(".rdata")) : "";
  }
  if (!bytes.starts_with("\177ELF") || !base::may_execute(path)) return {};
  const base::Elf elf(bytes);
  const base::ElfSection* loader = elf.find_section(".interp");
  const base::ElfSection* constants = elf.find_section(".rodata");
  if (elf.header().machine != base::host_machine() || loader == nullptr || constants == nullptr)
    return {};
  if (!base::is_file(up_to_nul(elf.content(*loader)))) return {};
  return version_in(elf.content(*constants));
}

void identify_ptxas(Tool& tool) {
  const base::MappedFile file(tool.path);
  std::string printed = stored_version_text(tool.path, file.bytes());
  tool.is_script = !version_after(printed, "release ");
  if (tool.is_script)
    printed = base::run_process({{tool.path, "--version"}, {}, {kVersionTimeLimit}}).printed;
  const auto version = version_after(printed, "release ");
  if (!version) throw unusable("does not answer --version as ptxas does");
  tool.version = *version;
  tool.id = sampled_id(tool.path, file.bytes().size(), *text_after(printed, "release "));
  require_version(tool, kOldestPtxas);
}

}  // namespace

Tool identify_tool(ToolKind kind, const std::string& path) {
  Tool tool{kind, path};
  kind == ToolKind::ptxas ? identify_ptxas(tool) : identify_library(tool);
  return tool;
}

std::string builtins_path(const Tool& nvrtc) {
  for (const bool follow_links : {false, true}) {
    const std::string library = follow_links ? base::real_path(nvrtc.path) : nvrtc.path;
    std::string path =
        base::join_path(base::parent_path(library), builtins_file_name(nvrtc.version));
    if (base::is_file(path)) return path;
  }
  return {};
}

}  // namespace anysm::cuda
