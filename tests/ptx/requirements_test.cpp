#include "ptx/ir/requirements.hpp"

#include <set>

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "helpers.hpp"
#include "ptx/ir/requirement_rows.hpp"
#include "support/newest.hpp"
#include "support/one_instruction.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

using arch::Isa;
using arch::Sm;
using Forms = std::vector<std::string>;

std::string with_vectors(const std::string& form) {
  std::string text;
  for (size_t at = 0; at < form.size(); ++at) {
    const bool is_vector = at > 0 && form[at - 1] == ' ' &&
                           std::string_view("RHD").find(form[at]) != std::string::npos;
    if (!is_vector) {
      text += form[at];
      continue;
    }
    const std::string name = base::to_lower(form.substr(at++, 1));
    text += base::format("{{{}}}", base::join(Forms(form[at] - '0', name), ","));
  }
  return text;
}

Forms all_forms(const std::string& file = "instruction_forms.txt") {
  Forms pending = base::split(base::read_file(source_path("tests/ptx/" + file)), "\n");
  Forms forms;
  while (!pending.empty()) {
    const std::string form = pending.back();
    pending.pop_back();
    if (form[0] == '#') continue;
    const size_t open = form.find('<');
    const size_t close = form.find('>');
    if (open == std::string::npos) {
      forms.push_back(with_vectors(form));
      continue;
    }
    for (const std::string& choice : base::split(form.substr(open + 1, close - open - 1), " ")) {
      pending.push_back(base::format("{}{}{}", form.substr(0, open), choice == "_" ? "" : choice,
                                     form.substr(close + 1)));
    }
  }
  return forms;
}

// The forms that ptxas refuses under this header. A last, wrong line keeps it from generating code.
std::set<std::string> refused_forms(int major, Forms forms, Sm sm, Isa isa) {
  const Sm arch = sm.number < (major >= 13 ? 75 : 50) ? Sm{75} : sm;
  std::set<std::string> refused;
  while (!forms.empty()) {
    bool ok = false;
    const std::string log = run_ptxas(
        major,
        base::format(
            ".version {} .target {} .address_size 64 .entry k(.param .u64 argument) {{ .reg .pred "
            "p; .reg .b8 c; .reg .b16 h; .reg .b32 r; .reg .b64 d; {}{}\nadd.s32 r, d; }}",
            isa.text(), sm.name(), isa >= Isa{8, 3} && sm.number >= 70 ? ".reg .b128 q;\n" : "\n",
            base::join(forms, "\n")),
        arch.name(), ok);
    size_t fatal = forms.size();
    for (const std::string& message : base::split(log, "\n")) {
      const size_t mark = message.find(", line ");
      if (mark == std::string::npos || message.find("; warning") != std::string::npos ||
          message.find("; info") != std::string::npos)
        continue;
      const size_t form = std::stoul(message.substr(mark + 7)) - 2;
      if (form == forms.size()) return refused;
      refused.insert(forms.at(form));
      if (message.find("; fatal") != std::string::npos) fatal = form;
    }
    if (fatal == forms.size()) throw std::runtime_error(log);
    forms.erase(forms.begin() + static_cast<ptrdiff_t>(fatal));
  }
  return refused;
}

// The table follows the manual where some assemblers take more than it promises.
bool is_stricter_on_purpose(const std::string& form) {
  for (const char* const part :
       {"fence.acquire", "fence.release", "nanosleep", "addc.u64", "subc.u64", "madc.hi.u64",
        ".unified", "tensormap::generic", "ca.shared::cta", "cg.shared::cta",
        "bulk.prefetch.L2.global.L2::evict_last"}) {
    if (form.find(part) != std::string::npos) return true;
  }
  return false;
}

ptx::Requirement requirement_of(const std::string& form) {
  static std::map<std::string, ptx::Requirement> known;
  if (!known.contains(form)) known[form] = *OneInstruction(form)->requirement;
  return known[form];
}

void check_table(int major, const Forms& forms, Sm sm, Isa isa) {
  SCOPED_TRACE(base::format("CUDA {}, {}, ISA {}", major, sm.name(), isa.text()));
  Forms met;
  Forms unmet;
  for (const std::string& form : forms) {
    const ptx::Requirement requirement = requirement_of(form);
    const bool has_suffix = requirement.only_on.empty() || sm.suffix == 'a';
    (has_suffix && ptx::is_met(requirement, sm, isa) ? met : unmet).push_back(form);
  }
  EXPECT_THAT(refused_forms(major, met, sm, isa), testing::IsEmpty());
  if (major < 13) return;  // the others stop at the first word that they do not know
  const std::set<std::string> refused = refused_forms(major, unmet, sm, isa);
  std::erase_if(unmet, [&](const std::string& form) {
    return refused.contains(form) || is_stricter_on_purpose(form);
  });
  EXPECT_THAT(unmet, testing::IsEmpty()) << "ptxas takes these";
}

TEST(Requirements, KnowsEveryForm) {
  const Forms forms = all_forms();
  ASSERT_GT(forms.size(), 800U);
  for (const std::string& form : forms) EXPECT_TRUE(requirement_of(form).is_known) << form;
}

TEST(Requirements, AgreeWithPtxasOnEverySm) {
  const Forms forms = all_forms();
  for (const auto& [major, release] :
       {std::pair<int, arch::Cuda>{11, {11, 8}}, {12, {12, 9}}, {13, {13, 0}}}) {
    for (const int number : arch::known_sms()) {
      const Isa isa = arch::isa_of(release);
      if (number == 101 || arch::lowest_isa({number}) > isa) continue;
      check_table(major, forms, {number}, isa);
      if (number >= 90 && major > 11) check_table(major, forms, {number, 'a'}, isa);
    }
  }
}

TEST(Requirements, AgreeWithPtxasOnEveryIsa) {
  const Forms forms = all_forms();
  for (const int version : {31, 32, 40, 41, 42, 43, 50, 60, 61, 62, 63, 64, 65, 70, 71,
                            72, 73, 74, 75, 76, 77, 78, 80, 81, 82, 83, 84, 85, 86, 87}) {
    const Isa isa{version / 10, version % 10};
    std::set<std::string> done;
    for (const Sm gpu : {Sm{89}, Sm{90, 'a'}, Sm{100, 'a'}, Sm{120, 'a'}}) {
      const Sm sm = arch::nearest_target(gpu, isa);
      if (done.insert(sm.name()).second) check_table(13, forms, sm, isa);
    }
  }
}

TEST(Requirements, AgreeWithTheNewestPtxas) {
  if (newest_tools().empty()) GTEST_SKIP() << "tools/test.sh installs what this needs";
  const Forms forms = all_forms("newest_forms.txt");
  for (const std::string& form : forms) {
    EXPECT_TRUE(requirement_of(form).is_known) << form;
  }
  for (const int minor : {0, 1, 2, 3, 4, 5}) {
    for (const char* name : {"75", "80", "89", "90a", "100a", "103a", "107a", "110a", "120a"}) {
      const Sm sm = arch::parse_sm(name);
      if (arch::lowest_isa(sm) <= Isa{9, minor}) check_table(kNewestCuda, forms, sm, {9, minor});
    }
  }
  for (const Sm sm : {Sm{107}, Sm{107, 'a'}}) check_table(kNewestCuda, all_forms(), sm, {9, 5});
}

TEST(Requirements, WhatIsUnknownIsMarkedAndKeepsWhatIsKnown) {
  EXPECT_FALSE(requirement_of("teleport.b32 r, r;").is_known);
  const ptx::Requirement partly = requirement_of("redux.sync.median.s32 r, r, r;");
  EXPECT_FALSE(partly.is_known);
  EXPECT_EQ(partly.sm, Sm{80});
  for (const char* const junk : {";", "@", "@!", "a.[(,"})
    EXPECT_FALSE(requirement_of(junk).is_known) << junk;
}

TEST(Requirements, HaveRowsOnlyForOpcodesOfTheTable) {
  for (const ptx::RequirementRow& row : ptx::requirement_rows()) {
    for (const std::string& opcode : base::split(row.opcodes, " *"))
      EXPECT_NE(ptx::opcode_named(opcode).number, 0) << opcode;
  }
}

TEST(Requirements, GoByTheTypeOfARegisterAndNotByItsName) {
  const auto isa_of = [](const std::string& declaration, const std::string& name) {
    return requirement_of(base::format("{} {}; cp.async.ca.shared.global [%r1], [%rd1], 4, {}",
                                       declaration, name, name))
        .isa.text();
  };
  EXPECT_EQ(isa_of(".reg .pred", "%skip"), "7.5");
  EXPECT_EQ(isa_of(".reg .b32", "%partial"), "7.0");
}

}  // namespace
}  // namespace anysm::test
