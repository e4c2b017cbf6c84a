#include "spec/nvcc_options.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace anysm::spec {
namespace {

// Each is written without its dashes.
constexpr std::string_view kIdleWithValue =
    " gencode generate-code Xcompiler compiler-options Xlinker linker-options Xfatbin Xnvlink"
    " ccbin compiler-bindir cudart default-stream threads t x O optimize ";
constexpr std::string_view kIdleAlone =
    " O0 O1 O2 O3 g c compile shared fPIC Wall Wextra expt-relaxed-constexpr extended-lambda"
    " expt-extended-lambda forward-unknown-to-host-compiler allow-unsupported-compiler"
    " Wno-deprecated-gpu-targets no-standard-headers ";

bool is_among(std::string_view names, std::string_view option) {
  const size_t start = option.find_first_not_of('-');
  if (start == 0 || start == std::string_view::npos) return false;
  const std::string_view name = option.substr(start, option.find_first_of("= ") - start);
  return names.find(base::format(" {} ", name)) != std::string_view::npos;
}

}  // namespace

bool takes_next_word(std::string_view option) {
  return option.find_first_of("= ") == std::string_view::npos && is_among(kIdleWithValue, option);
}

std::vector<std::string> options_for_nvrtc(const std::vector<std::string>& options) {
  std::vector<std::string> kept;
  for (const std::string& option : options) {
    if (!kept.empty() && (kept.back() == "-std" || kept.back() == "--std")) {
      kept.back() += '=' + option;
    } else if (is_among(" Xcompiler compiler-options ", option)) {
      // nvcc has the host's compiler preprocess device code too.
      for (const std::string& word :
           base::split(option.substr(option.find_first_of("= ") + 1), " ,\"")) {
        if (word.starts_with("-D") || word.starts_with("-U")) kept.push_back(word);
      }
    } else if (!is_among(kIdleWithValue, option) && !is_among(kIdleAlone, option) &&
               !option.starts_with("--safe-kernel=")) {
      kept.push_back(option);
    }
  }
  return kept;
}

}  // namespace anysm::spec
