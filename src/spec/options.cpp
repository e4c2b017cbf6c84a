#include "spec/options.hpp"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "spec/nvcc_options.hpp"

namespace anysm::spec {
namespace {

using OptionNames = std::initializer_list<std::string_view>;

// Walks over options whose values may be written as -Xv, -X=v, "-X v" or as the next option.
class OptionReader {
 public:
  explicit OptionReader(const std::vector<std::string>& options) : options_(options) {}

  bool next() { return ++at_ < options_.size(); }
  std::string_view text() const { return base::trim(options_[at_]); }

  bool is(OptionNames names) const {
    for (const std::string_view name : names) {
      if (text().substr(0, text().find_first_of("= ")) == name) return true;
    }
    return false;
  }

  std::optional<std::string> value_of(OptionNames names) {
    for (const std::string_view name : names) {
      if (!text().starts_with(name)) continue;
      std::string_view rest = text().substr(name.size());
      if (rest.empty()) return following(name);
      const bool separated = rest[0] == '=' || rest[0] == ' ';
      if (separated || name.size() == 2)
        return std::string(base::trim(rest.substr(separated ? 1 : 0)));
    }
    return std::nullopt;
  }

 private:
  std::string following(std::string_view name) {
    if (next()) return std::string(text());
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                      base::format("the option {} has no value", name),
                      base::format("write it as {}=VALUE", name));
  }

  const std::vector<std::string>& options_;
  size_t at_ = static_cast<size_t>(-1);
};

void refuse_reserved_option(const OptionReader& option) {
  const char* fix = nullptr;
  if (option.is({"-arch", "--gpu-architecture", "-code"})) {
    fix = "leave it out: the SM is the GPU's. To limit code to some SMs, make it a variant";
  } else if (option.is({"-dlto", "--dlink-time-opt"})) {
    fix = "use the flag ANYSM_LINK_TIME_OPTIMIZATION";
  } else if (option.is({"-pch", "--pch", "-create-pch", "--create-pch", "-use-pch", "--use-pch",
                        "-pch-dir", "--pch-dir"})) {
    fix = "leave it out: headers are precompiled where that pays, and never go stale";
  } else if (option.is({"-optix-ir", "--optix-ir"})) {
    fix = "compile code for OptiX with NVRTC itself";
  }
  if (fix == nullptr) return;
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                    base::format("anysm cannot take the option '{}'", option.text()), fix);
}

// `words` are what -Xptxas or -Xcudafe passes on.
void refuse_hidden_files(std::string_view tool, std::string_view words) {
  for (const std::string& word : base::split(words, " ,")) {
    const size_t dashes = std::min(word.find_first_not_of('-'), word.size());
    const std::string name = word.substr(dashes, word.find('=') - dashes);
    const bool names_a_file =
        tool == "ptxas"
            ? name == "optf" || name == "options-file" || name == "apply-controls" ||
                  (dashes == 0 && word.find_first_of("./") != std::string::npos)
            : dashes != 0 && (name.find("incl") != std::string::npos || name.starts_with('I') ||
                              name.find("pch") != std::string::npos || name == "trigraphs");
    if (!names_a_file) continue;
    throw base::Error(
        ANYSM_ERROR_INVALID_ARGUMENT,
        base::format("anysm cannot pass '{}' to {}: it would not notice a change to the file that "
                     "this reads",
                     word, tool),
        tool == "ptxas" ? "give each of ptxas's options itself, as in -Xptxas=-O2"
                        : "use NVRTC's own --pre-include or -I");
  }
}

}  // namespace

SortedOptions sort_options(const std::vector<std::string>& options) {
  SortedOptions sorted;
  std::vector<std::string> system_folders;
  bool passes_next = false;
  for (OptionReader option(options); option.next();) {
    refuse_reserved_option(option);
    if (std::exchange(passes_next, option.text() == "-Xcudafe")) {
      refuse_hidden_files("the front end", option.text());
    } else if (option.is({"-Xcudafe"})) {
      refuse_hidden_files("the front end",
                          option.text().substr(std::min<size_t>(9, option.text().size())));
    }
    if (auto folder = option.value_of({"-I", "--include-path"})) {
      sorted.include_folders.push_back(*folder);
    } else if (auto system_folder = option.value_of({"-isystem"})) {
      system_folders.push_back(*system_folder);
    } else if (auto header = option.value_of({"-include", "--pre-include"})) {
      sorted.pre_includes.push_back(*header);
    } else if (auto define = option.value_of({"-D", "--define-macro"})) {
      sorted.defines.push_back(*define);
      sorted.nvrtc.push_back("-D" + *define);
    } else if (auto macro = option.value_of({"-U", "--undefine-macro"})) {
      sorted.nvrtc.push_back("-U" + *macro);
    } else if (auto passed = option.value_of({"-Xptxas", "--ptxas-options"})) {
      refuse_hidden_files("ptxas", *passed);
      sorted.nvrtc.push_back("--ptxas-options=" + *passed);
    } else if (auto kernel = option.value_of({"--safe-kernel"})) {
      sorted.nvrtc.push_back("--safe-kernel=" + *kernel);
    } else if (auto registers = option.value_of({"-maxrregcount", "--maxrregcount"})) {
      sorted.nvrtc.push_back("--maxrregcount=" + *registers);
    } else if (const std::string_view name = option.text(); takes_next_word(name)) {
      sorted.nvrtc.push_back(base::format("{}={}", name, option.value_of({name}).value_or("")));
    } else if (!option.text().empty()) {
      sorted.nvrtc.emplace_back(option.text());
    }
  }
  sorted.include_folders.insert(sorted.include_folders.end(), system_folders.begin(),
                                system_folders.end());
  // Only their order among themselves matters, so how they mix with the others stays out of the
  // key.
  std::stable_partition(sorted.nvrtc.begin(), sorted.nvrtc.end(), [](const std::string& word) {
    return word.starts_with("-D") || word.starts_with("-U");
  });
  return sorted;
}

std::vector<std::string> move_include_folders(
    const std::vector<std::string>& options,
    const std::function<std::string(std::string_view folder)>& move) {
  SortedOptions sorted = sort_options(options);
  std::vector<std::string> words = std::move(sorted.nvrtc);
  for (const std::string& folder : sorted.include_folders)
    words.push_back("--include-path=" + move(folder));
  for (const std::string& header : sorted.pre_includes) words.push_back("--pre-include=" + header);
  return words;
}

bool has_trigraphs(const std::vector<std::string>& nvrtc_options) {
  bool has_them = false;
  for (OptionReader option(nvrtc_options); option.next();) {
    if (const auto standard = option.value_of({"-std", "--std"})) {
      has_them = *standard == "c++03" || *standard == "c++11" || *standard == "c++14";
    }
  }
  return has_them;
}

std::vector<std::string> source_options(const std::vector<std::string>& nvrtc_options) {
  std::vector<std::string> options;
  for (OptionReader option(nvrtc_options); option.next();) {
    if (option.is({"--ptxas-options", "--maxrregcount", "-lineinfo", "--generate-line-info", "-G",
                   "--device-debug", "--safe-kernel", "--fmad", "-fmad"})) {
      continue;
    }
    options.emplace_back(option.text());
  }
  return options;
}

AssemblerOptions assembler_options(const std::vector<std::string>& nvrtc_options) {
  AssemblerOptions options;
  for (OptionReader option(nvrtc_options); option.next();) {
    if (auto passed = option.value_of({"--ptxas-options"})) {
      refuse_hidden_files("ptxas", *passed);  // a package may hold it
      for (const std::string& word : base::split(*passed, " ,")) options.extra.push_back(word);
    } else if (auto registers = option.value_of({"--maxrregcount"})) {
      const auto count = base::parse_unsigned(*registers);
      if (!count || *count > 0xffff) {
        throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                          base::format("'{}' is not a number of registers", *registers),
                          "write it like --maxrregcount=64");
      }
      options.jit.max_registers = static_cast<unsigned>(*count);
    } else if (auto fuses = option.value_of({"--fmad", "-fmad"})) {
      if (*fuses == "false") options.extra.emplace_back("--fmad=false");
    } else if (auto kernel = option.value_of({"--safe-kernel"})) {
      options.safe_kernels.push_back(*kernel);
    } else if (auto twin = option.value_of({"--anysm-twin"})) {
      const size_t colon = twin->find(':');
      options.twin_threads = base::parse_unsigned(twin->substr(0, colon)).value_or(0);
      options.twin_of = twin->substr(colon + 1);
    } else if (option.is({"-lineinfo", "--generate-line-info"})) {
      options.jit.line_info = true;
    } else if (option.is({"-G", "--device-debug"})) {
      options.jit.debug_info = true;
    }
  }
  return options;
}

std::string twin_option(const std::string& symbol, unsigned threads) {
  return base::format("--anysm-twin={}:{}", threads, symbol);
}

std::vector<std::string> AssemblerOptions::for_ptxas() const {
  std::vector<std::string> words = extra;
  if (jit.max_registers != 0) words.push_back(base::format("-maxrregcount={}", jit.max_registers));
  if (jit.debug_info) {
    words.emplace_back("-g");
  } else if (jit.line_info) {
    words.emplace_back("-lineinfo");
  }
  return words;
}

cuda::JitSettings AssemblerOptions::for_driver() const {
  cuda::JitSettings settings = jit;
  settings.ptxas_options = base::join(extra, " ");
  return settings;
}

bool changes_results(std::string_view option) {
  return std::ranges::any_of(
      OptionNames{"fmad", "-dlcm", "-dscm", "-flcm", "-fscm", "-load-cache", "-store-cache"},
      [&](std::string_view name) { return option.find(name) != std::string_view::npos; });
}

std::vector<std::string> recorded_options(std::string_view recorded) {
  std::vector<std::string> words;
  for (const std::string& word : base::split(recorded, " ")) {
    if (word.starts_with('-') || words.empty()) {
      words.push_back(word);
    } else {
      words.back() += '=' + word;
    }
  }
  std::vector<std::string> options;
  for (const std::string& word : words) {
    if (word == "--compile-only" || word == "-v" || word == "--verbose") continue;
    const bool is_nvrtcs_too = word.find("-maxrregcount=") <= 1 || word == "--generate-line-info";
    options.push_back(word == "-g" ? "-G" : is_nvrtcs_too ? word : "--ptxas-options=" + word);
  }
  return options;
}

std::vector<std::string> AssemblerOptions::for_nvjitlink() const {
  std::vector<std::string> words = AssemblerOptions{jit, {}}.for_ptxas();
  for (const std::string& word : extra) words.push_back("-Xptxas=" + word);
  return words;
}

}  // namespace anysm::spec
