#include "compile/source/source_errors.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "cuda/tool_text.hpp"
#include "cuda/tools/nvrtc_log.hpp"
#include "spec/nvcc_options.hpp"

namespace anysm::compile {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_one_of(std::string_view text, Words starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](std::string_view start) { return text.starts_with(start); });
}

bool is_word_of(std::string_view words, std::string_view word) {
  return cuda::contains(words, base::format(" {} ", word));
}

bool is_old_shuffle(const cuda::NvrtcError& error) {
  return is_word_of(" __shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all ",
                    error.undefined_name().value_or(""));
}

bool is_host_header(std::string_view name) {
  return starts_with_one_of(name, {"torch/", "ATen/", "c10/", "pybind11/", "nanobind/", "Python.h",
                                   "windows.h", "sys/", "mpi.h", "omp.h"});
}

// cudaMalloc, cuLaunchKernel and cublasSgemm, but not cuda_helper or cubic.
bool is_of_host_api(std::string_view name) {
  for (const std::string_view prefix : {"cuda", "cublas", "cufft", "cu"}) {
    if (!name.starts_with(prefix) || name.size() == prefix.size()) continue;
    if (const char next = name[prefix.size()]; next >= 'A' && next <= 'Z') return true;
  }
  return false;
}

bool is_of_host_library(std::string_view name) {
  return is_word_of(
      " FILE abort atoi calloc cerr cin cout errno exit fclose fflush fopen fprintf fread function"
      " fwrite getenv ifstream mt19937 mutex ofstream puts rand random_device realloc runtime_error"
      " snprintf sprintf srand stderr stdout thread time to_string ",
      name);
}

// Nothing unless the error is one that host code gives.
std::optional<std::string> host_code_fix(const cuda::NvrtcError& error) {
  const auto of_std = error.missing_from_std();
  const std::string_view name = of_std.value_or(error.undefined_name().value_or(""));
  if (is_of_host_api(name) || is_of_host_library(name)) {
    return base::format("a GPU has no {}{}: {}", of_std ? "std::" : "", name, kHostCodeFix);
  }
  const bool is_for_host =
      cuda::contains(error.line, "is for the host") ||
      cuda::contains(error.line, "exception handling") ||
      (cuda::contains(error.line, "has no member \"Device") &&
       cuda::contains(error.line, "\"cub")) ||
      (error.line.find("/thrust/") < error.line.find(": error") && !error.undefined_name());
  return is_for_host ? std::optional(kHostCodeFix) : std::nullopt;
}

// Up to CUDA 12.4, CUB and Thrust include the host's headers whatever the compiler.
bool is_library_for_nvcc(const cuda::Tool& tool, const cuda::NvrtcError& error) {
  return tool.version < arch::Cuda{12, 6} &&
         std::min(error.line.find("/include/cub/"), error.line.find("/include/thrust/")) <
             error.line.find("error");
}

bool clashes_with_standard_header(const cuda::NvrtcError& error) {
  return cuda::contains(error.line, "already been de") &&
         (starts_with_one_of(error.line, {"std/", "anysm/", "stdint.h"}) ||
          cuda::contains(error.line, " of std/"));
}

std::string missing_header_fix(const cuda::Tool& nvrtc, const std::string& header) {
  if (is_host_header(header)) {
    return base::format("'{}' is for the host: {}", header, kHostCodeFix);
  }
  std::string fix = "add the header's folder with -I or include_dir()";
  const std::string suffix =
      nvrtc.version.major < 13 ? base::format("-cu{}", nvrtc.version.major) : "";
  if (cuda::toolkit_include_folders(nvrtc).empty()) {
    return fix + base::format(
                     "; this NVRTC has none of CUDA's own headers beside it (pip install "
                     "nvidia-cuda-runtime{} nvidia-cuda-cccl{}{})",
                     suffix, suffix,
                     nvrtc.version.major < 13 ? " nvidia-cuda-nvcc" + suffix : " nvidia-cuda-crt");
  }
  if (!spec::is_toolkit_header(header)) return fix;
  const std::string wheel = starts_with_one_of(header, {"cub/", "thrust/", "cuda/", "nv/"})
                                ? "nvidia-cuda-cccl"
                            : header.starts_with("curand") ? "nvidia-curand"
                            : !header.starts_with("crt/")  ? "nvidia-cuda-runtime"
                            : nvrtc.version.major < 13     ? "nvidia-cuda-nvcc"
                                                           : "nvidia-cuda-crt";
  return base::format("this toolkit lacks that header of CUDA's (pip install {}{}); or {}", wheel,
                      suffix, fix);
}

std::string fix_for(const SourceJob& job, const cuda::Tool& nvrtc, const cuda::NvrtcResult& result,
                    const std::vector<cuda::NvrtcError>& errors) {
  if (result.rejection == cuda::Rejection::name_expression) {
    return "check that each of these names a kernel: " + base::join(job.instantiations, ", ");
  }
  if (!errors.empty() && is_library_for_nvcc(nvrtc, errors[0])) {
    return "this toolkit's CUB or Thrust does not work with NVRTC; use CUDA 12.6 or later, or ship "
           "PTX";
  }
  if (const auto header = missing_header(result)) return missing_header_fix(nvrtc, *header);
  if (errors.empty()) return "correct the source";
  if (cuda::contains(errors[0].line, "needs libcu++"))
    return missing_header_fix(nvrtc, "cuda/std/version");
  if (clashes_with_standard_header(errors[0])) {
    return base::format(
        "the source has its own parts of the standard library: turn anysm's off with the option "
        "{0} (on the command line, --option={0})",
        spec::kNoStandardHeaders);
  }
  if (is_old_shuffle(errors[0])) {
    return "call the function whose name ends in _sync instead; the old one needs CUDA 12's NVRTC "
           "(pip install nvidia-cuda-nvrtc-cu12), and a source that uses nothing newer than sm_61";
  }
  if (auto fix = host_code_fix(errors[0])) return std::move(*fix);
  if (const auto name = errors[0].missing_from_std()) {
    return base::format(
        "include the header of std::{}; if it is included, device code has no such thing here: do "
        "without it, or give anysm the PTX of `nvcc -ptx`",
        *name);
  }
  return "correct the source";
}

// A short log stays as it is. Of a long one, only the first errors say anything.
std::string first_errors(std::string_view log, const std::vector<cuda::NvrtcError>& errors) {
  constexpr ptrdiff_t kMostLines = 30;
  constexpr size_t kMostErrors = 3;
  constexpr size_t kLinesOfEach = 8;
  if (errors.empty() || std::count(log.begin(), log.end(), '\n') < kMostLines) {
    return std::string(log);
  }
  std::string text;
  for (size_t at = 0; at < std::min(errors.size(), kMostErrors); ++at) {
    std::vector<std::string> lines = base::split(errors[at].text, "\n");
    if (lines.size() > kLinesOfEach) {  // the last instantiation is the user's own
      lines.erase(lines.begin() + kLinesOfEach - 2, lines.end() - 1);
      lines.insert(lines.end() - 1, "  ...");
    }
    text += base::join(lines, "\n") + '\n';
  }
  if (errors.size() > kMostErrors)
    text += base::format("and {} more errors; ", errors.size() - kMostErrors);
  return text + "ANYSM_LOG=info shows the whole log";
}

}  // namespace

base::Error source_error(const SourceJob& job, const cuda::Tool& nvrtc,
                         const cuda::NvrtcResult& result) {
  const std::vector<cuda::NvrtcError> errors = cuda::errors_in(result.log);
  return {ANYSM_ERROR_COMPILE,
          base::format("'{}' does not compile for {} with {}:\n{}", job.input.source()->name,
                       job.sm.name(), nvrtc.describe(),
                       base::indent(first_errors(result.log, errors), "  ")),
          fix_for(job, nvrtc, result, errors)};
}

bool calls_old_warp_functions(const cuda::NvrtcResult& result) {
  if (result.built()) {  // PTX is not checked; the warning is also given for code that is dropped
    const auto is_in_code = [&](const char* vote) { return cuda::contains(result.code, vote); };
    return cuda::contains(result.log, "is not valid on compute_70 and above") &&
           (is_in_code("vote.ballot.") || is_in_code("vote.any.") || is_in_code("vote.all."));
  }
  const std::vector<cuda::NvrtcError> errors = cuda::errors_in(result.log);
  return std::any_of(errors.begin(), errors.end(), is_old_shuffle) ||
         cuda::has_error(result.log, "without '.sync' is not supported");
}

}  // namespace anysm::compile
