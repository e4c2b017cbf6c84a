#include "spec/tuning.hpp"

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "spec/names.hpp"
#include "spec/package.hpp"

namespace anysm::spec {
namespace {

constexpr std::string_view kTuningMark = "# anysm tuning ";

// False if there is no such field, or its value is wrong.
bool read_field(std::string_view line, Choice& choice) {
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos) return false;
  const std::vector<std::string> key = base::split(line.substr(0, equals), base::kWhiteSpace);
  const std::string value(base::trim(line.substr(equals + 1)));
  if (key.size() == 2 && (key[0] == "define" || key[0] == "default")) {
    (key[0] == "define" ? choice.defines : choice.defaults).push_back(key[1] + '=' + value);
    return true;
  }
  const std::string field = base::join(key, " ");
  if (field == "gpu") choice.gpu = value;
  if (field == "size") choice.size = value;
  if (field == "code") choice.code = base::split(value, base::kWhiteSpace);
  if (field == "sm") choice.sm = arch::try_parse_sm(value).value_or(arch::Sm{});
  return field == "gpu" || field == "size" || field == "code" ||
         (field == "sm" && choice.sm.number != 0);
}

}  // namespace

std::string_view macro_of(std::string_view define) {
  return define.substr(0, define.find_first_of("=("));
}

std::set<Defines> all_defines(const std::vector<Choice>& choices) {
  std::set<Defines> all;
  for (const Choice& choice : choices) all.insert({choice.defines, choice.defaults});
  return all;
}

std::vector<std::string> code_of(const Summary& module) {
  constexpr size_t kDigits = 12;
  std::vector<std::string> code;
  for (const Ingredient& ingredient : module.ingredients) {
    if (ingredient.tag.starts_with("source ")) code.push_back(ingredient.digest.hex());
    if (ingredient.tag.starts_with("header ") && !code.empty())
      code.back() += ingredient.digest.hex();
  }
  for (std::string& source : code) source = base::hash(source).hex().substr(0, kDigits);
  std::ranges::sort(code);
  code.erase(std::unique(code.begin(), code.end()), code.end());
  return code;
}

std::vector<Choice> read_choices(std::string text, std::string_view name) {
  std::istringstream lines(base::clean_text(std::move(text), name));
  std::vector<Choice> choices;
  size_t number = 0;
  const auto fail = [&](std::string_view cause, std::string fix) {
    return base::Error(ANYSM_ERROR_BAD_INPUT, base::format("{}:{}: {}", name, number, cause),
                       std::move(fix));
  };
  const std::string mend =
      "correct the line, or delete the choice that it belongs to and tune again";
  const auto check_last = [&] {
    if (choices.empty()) return;
    Choice& last = choices.back();
    for (auto* list : {&last.code, &last.defines, &last.defaults}) std::ranges::sort(*list);
    if (last.gpu.empty() || last.sm.number == 0 || last.code.empty() || last.defines.empty() ||
        last.defines.size() != last.defaults.size()) {
      throw fail(base::format("the choice for '{}' that ends here lacks its gpu, sm, code, or a "
                              "define or its default",
                              last.kernel),
                 mend);
    }
  };
  for (std::string whole; std::getline(lines, whole);) {
    ++number;
    const std::string_view line = base::trim(whole);
    if (line.starts_with(kTuningMark) && base::parse_unsigned(line.substr(kTuningMark.size())) > 1U)
      throw fail("its format is of a later release", "update anysm");
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      check_last();
      choices.push_back({normal_name(line.substr(1, line.size() - 2))});
    } else if (choices.empty()) {
      throw fail("a file of tuning results starts with [KERNEL]",
                 "name the file that tuning wrote");
    } else if (!read_field(line, choices.back())) {
      throw fail("expected a value for gpu, sm, size, code, define NAME or default NAME", mend);
    }
  }
  check_last();
  return choices;
}

std::string write_choices(std::vector<Choice> choices) {
  std::ranges::stable_sort(choices, {}, [](const Choice& one) {
    return std::tie(one.kernel, one.sm.number, one.gpu, one.size);
  });
  std::string text = base::format("{}1\n", kTuningMark);
  for (const Choice& choice : choices) {
    text +=
        base::format("\n[{}]\ngpu = {}\nsm = {}\n", choice.kernel, choice.gpu, choice.sm.name());
    if (!choice.size.empty()) text += base::format("size = {}\n", choice.size);
    text += base::format("code = {}\n", base::join(choice.code, " "));
    for (const auto& [field, list] :
         {std::pair("define", &choice.defines), {"default", &choice.defaults}}) {
      for (const std::string& define : *list) {
        const size_t equals = define.find('=');
        text += base::format("{} {} = {}\n", field, define.substr(0, equals),
                             define.substr(equals + 1));
      }
    }
  }
  return text;
}

void require_one_line(std::string_view text, std::string_view what) {
  if (base::trim(text) == text &&
      text.find_first_of(std::string_view("\r\n\0", 3)) == std::string_view::npos)
    return;
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                    base::format("{} has several lines, or white space at an end", what),
                    "write it on one line");
}

}  // namespace anysm::spec
