#include "cuda/binary/line_info.hpp"

#include <algorithm>
#include <set>

#include "base/elf.hpp"
#include "base/error.hpp"
#include "base/strings.hpp"
#include "cuda/binary/cubin.hpp"
#include "cuda/binary/fatbin.hpp"
#include "cuda/tool_text.hpp"

namespace anysm::cuda {
namespace {

constexpr std::string_view kSection = ".nv_debug_ptx_txt";

// Of the command line that ptxas has recorded since CUDA 12.9, the options that bear on results or
// on launches.
std::string recorded_options_of(const base::Elf& elf) {
  const base::ElfSection* const note = elf.find_section(".note.nv.tkinfo");
  if (note == nullptr) return "";
  const std::vector<std::string> words =
      base::split(elf.content(*note), std::string_view(" \0", 2));
  std::string options;
  for (size_t at = 0; at + 1 < words.size(); ++at) {
    for (const char* name : {"-fmad", "-maxrregcount", "-dlcm", "-flcm", "-dscm", "-fscm"}) {
      if (words[at] == name) options += base::format("{} {} ", name, words[at + 1]);
    }
  }
  return options;
}

// Whether it is one whole module, which has the cubin's kernels and variables.
bool accounts_for(std::string_view text, const Cubin& cubin) {
  const std::vector<std::string> words = base::split(text, " \t\n()[],;=");
  const std::set<std::string_view> names(words.begin(), words.end());
  const auto is_named = [&](const auto& item) { return names.contains(item.name); };
  const auto is_known = [&](const CubinVariable& variable) {
    return !variable.is_user_state || is_named(variable);
  };
  return std::ranges::count(words, ".version") == 1 &&
         std::ranges::count(text, '{') == std::ranges::count(text, '}') &&
         (base::trim(text).ends_with('}') || base::trim(text).ends_with(';')) &&
         std::ranges::all_of(cubin.kernels, is_named) &&
         std::ranges::all_of(cubin.variables, is_known);
}

}  // namespace

bool may_hold_ptx(std::string_view cubin) {
  try {
    return base::Elf(cubin).find_section(kSection) != nullptr;
  } catch (const base::Error&) {
    return false;
  }
}

std::optional<std::string> ptx_entry_in(std::string_view cubin) {
  try {
    const base::Elf elf(cubin);
    const base::ElfSection* const section = elf.find_section(kSection);
    const auto holds_text = [](const base::ElfSection& any) {
      return any.name.starts_with(kSection);
    };
    if (section == nullptr || std::ranges::count_if(elf.sections(), holds_text) != 1)
      return std::nullopt;
    std::string text(elf.content(*section));
    std::ranges::replace(text, '\0', '\n');
    const Cubin contents = read_cubin(cubin, "");
    const std::optional<std::string_view> isa = text_after(text, ".version");
    const std::optional<std::string_view> target = text_after(text, ".target");
    if (contents.relocatable || !isa || !target || !accounts_for(text, contents))
      return std::nullopt;
    const auto first_word = [](std::string_view rest) {
      return base::split(rest.substr(0, 64), " \t\r\n,/").at(0);
    };
    return fatbin_entry(MemberKind::ptx, arch::parse_sm(first_word(*target)),
                        arch::parse_isa(first_word(*isa)), text, recorded_options_of(elf));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace anysm::cuda
