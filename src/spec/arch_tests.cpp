#include "spec/arch_tests.hpp"

#include <algorithm>

#include "arch/versions.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "spec/headers/directives.hpp"
#include "spec/headers/foreign.hpp"

namespace anysm::spec {
namespace {

bool has_any_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

bool is_arithmetic(std::string_view token) {
  return token.size() == 1 && has_any_of("+-*/%<>!~", {token});
}

// `tokens` start after the macro. Nothing unless they compare it with a plain number.
std::vector<int> steps_of_comparison(std::span<const std::string_view> tokens) {
  std::string comparison;
  size_t at = 0;
  while (at < tokens.size() && has_any_of("<>=!", {tokens[at]})) comparison += tokens[at++];
  if (at + 1 >= tokens.size() || is_arithmetic(tokens[at + 1]) || tokens[at].starts_with('0'))
    return {};
  const std::optional<uint64_t> number = base::parse_unsigned(tokens[at]);
  if (!number || *number > 99999) return {};
  const int value = static_cast<int>(*number);
  if (comparison == ">=" || comparison == "<") return {value};
  if (comparison == ">" || comparison == "<=") return {value + 1};
  if (comparison == "==" || comparison == "!=") return {value, value + 1};
  return {};
}

std::vector<std::string> foreign_texts(const Input& input,
                                       const std::vector<std::string>& folders) {
  std::vector<std::string> texts;
  if (folders.empty()) return texts;
  for (const HeaderRecord& header : foreign_headers(input, folders)) {
    for (const std::string& folder : folders) {
      const std::string path = base::join_path(folder, header.name);
      if (base::is_file(path)) texts.push_back(base::read_file(path));
    }
  }
  return texts;
}

// Few compilers know these, so they are compiled for only where the source names them.
bool is_rare(int sm) { return sm == 88 || sm == 107; }

}  // namespace

ArchTests::ArchTests(const Input& input, const std::vector<std::string>& toolkit_folders) {
  const InputForm* source = input.source();
  uses_value_ = source == nullptr;
  if (source == nullptr) return;
  std::vector<std::string_view> texts{source->bytes};
  for (const Header& header : source->headers) texts.emplace_back(header.text);
  for (const std::string_view option : input.options)
    texts.push_back(option.substr(option.find('=') + 1));
  const std::vector<std::string> foreign = foreign_texts(input, toolkit_folders);
  texts.insert(texts.end(), foreign.begin(), foreign.end());
  // A macro that stands for __CUDA_ARCH__ may be used before the text that defines it is read.
  for (size_t known = 0; known != names_.size();) {
    known = names_.size();
    for (const std::string_view text : texts) read(text);
  }
}

void ArchTests::read(std::string_view text) {
  const auto is_there = [&](const std::string& name) { return has_any_of(text, {name}); };
  if (!has_any_of(text, {"_ARCH", "_SM"}) && std::ranges::none_of(names_, is_there)) return;
  std::vector<std::string> spelled(2);  // so that each token has two before it
  for_each_token(text, [&](std::string_view token, size_t) { spelled.emplace_back(token); });
  spelled.emplace_back("\n");
  const std::vector<std::string_view> tokens(spelled.begin(), spelled.end());
  for (size_t at = 2; at + 1 < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    if (names_.contains(token)) {
      read_use(tokens, at);
    } else if (token.starts_with('"')) {
      continue;
    } else if (has_any_of(token, {"__CUDA_ARCH_FEAT", "__CUDA_ARCH_SPECIFIC", "__CUDA_ARCH_FAMILY",
                                  "__CUDA_ARCH_HAS_FEATURE", "NV_HAS_FEATURE_SM"})) {
      is_specific_ = true;
    } else {
      uses_value_ |=
          has_any_of(token, {"__CUDA_ARCH", "__CUDA_MINIMUM_ARCH", "_PTX_ARCH", "NV_PROVIDES_SM",
                             "NV_IS_EXACTLY_SM", "NV_TARGET_MINIMUM_SM"});
    }
  }
}

void ArchTests::read_use(std::span<const std::string_view> tokens, size_t at) {
  const std::string_view before = tokens[at - (tokens[at - 1] == "(" ? 2 : 1)];
  if (has_any_of(" defined ifdef ifndef define undef ", {base::format(" {} ", before)})) return;
  if (tokens[at - 2] == "define" && tokens[at + 1] == "\n") {
    names_.emplace(tokens[at - 1]);
    return;
  }
  const std::vector<int> steps = steps_of_comparison(tokens.subspan(at + 1));
  uses_value_ |= steps.empty() || is_arithmetic(tokens[at - 1]);
  steps_.insert(steps.begin(), steps.end());
}

bool ArchTests::tell_apart(arch::Sm a, arch::Sm b) const {
  if (is_specific_ && a != b && (a.suffix != 0 || b.suffix != 0)) return true;
  return a.number != b.number &&
         (uses_value_ || steps_.upper_bound(a.number * 10) != steps_.upper_bound(b.number * 10));
}

std::vector<arch::Sm> ArchTests::branches_beyond(arch::Sm sm) const {
  std::vector<arch::Sm> plain;
  std::vector<arch::Sm> families;
  std::vector<arch::Sm> specific;
  for (const int number : arch::known_sms()) {
    const bool is_old_name = arch::canonical_number({number}) != number;
    if (is_old_name || (is_rare(number) && !steps_.contains(number * 10))) continue;
    const arch::Sm last = plain.empty() ? sm.plain() : plain.back();
    if (number > last.number && tell_apart(last, {number})) plain.push_back({number});
    if (!is_specific_ || number < 90) continue;
    if (number >= 100 && number % 10 == 0) families.push_back({number, 'f'});
    specific.push_back({number, 'a'});
  }
  plain.insert(plain.end(), families.begin(), families.end());
  plain.insert(plain.end(), specific.begin(), specific.end());
  std::erase(plain, sm);
  return plain;
}

}  // namespace anysm::spec
