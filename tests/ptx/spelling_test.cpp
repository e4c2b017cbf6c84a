// PTX as people and other compilers write it, which the index must read as ptxas does.
#include <random>

#include "base/strings.hpp"
#include "helpers.hpp"
#include "ptx/index/groups.hpp"

namespace anysm::test {
namespace {

// Writes one module in many ways. In its text, a space is any white space, '~' may be none, and
// <a|b> is one of the choices.
class Speller {
 public:
  explicit Speller(unsigned seed) : random_(seed) {}

  std::string module() {
    std::vector<std::string> first = {
        "<.visible |>.func~(~.param~.<u|b>32 r~)~one~<(~)|>~<;||.file 1 \"a{.cu\" >",
        "<.visible |><.global~.align <4|0x4|04> |.align 4 .global~|.global~>.u32 "
        "hits<|~=~0|[~1~]|[~WARP_SZ~]>~;",
        ".const~.f32 gain<~=~0f40000000|[~]~=~{~1.0~,~2.0~}>~;",
        ".extern .func~(.param .b32 r)~vprintf~(.param .b64 f,~.param .b64 a)<;|>",
    };
    for (size_t at = first.size(); at > 1; --at) std::swap(first[at - 1], first[pick(at)]);
    const bool is_visible = pick(2) == 0;
    for (std::string& line : first) {
      if (line.find("one~") != std::string::npos)
        line.replace(0, 12, is_visible ? ".visible " : "");
    }
    const std::string head = " <.visible |>.entry ";
    const std::string start =
        "<(~)|(.param .u64 p)>~<|.maxntid 32~,~1~,~1 >{~.reg .b32 %v~;~.reg .b64 %a~;~";
    const std::string call = "{~.param .b32 q;~<|again~:~>call<.uni|>~(~q~)~,~one<|~,~(~)>~;~}~";
    return spelled(".version 8.0 .target sm_75 .address_size 64 " + base::join(first, " ") +
                   (is_visible ? " .visible" : "") +
                   " .func (.param .u32 r) one() { st.param.u32 [r], 1; ret; }" + head + "bump " +
                   start + call + "red~.global~.add~.u32~[~hits~<|+~0>~]~,~1~;~ret~;~}" + head +
                   "alone " + start + call + "ret~;~}" + head + "report " + start + call +
                   "<mov.u64 %a,~hits;~ld.global.u32 %v,~[%a]|ld.global.u32 %v,[hits]>;~ret;~}" +
                   head + "amplify " + start + "ld.const.f32 %v~,~[gain]~;~ret;~}~");
  }

 private:
  size_t pick(size_t count) { return random_() % count; }

  std::string blank() {
    constexpr std::array kBlanks{
        " ", " ", "\n", "\t", "\r\n", " /* }; hits .entry */ ", " // { gain \"\n"};
    return kBlanks[pick(kBlanks.size())];
  }

  std::string spelled(std::string text) {
    for (size_t close = 0; (close = text.find('>')) != std::string::npos;) {
      const size_t open = text.rfind('<', close);
      std::vector<std::string> choices(1);
      for (const char c : text.substr(open + 1, close - open - 1)) {
        c == '|' ? void(choices.emplace_back()) : choices.back().push_back(c);
      }
      text.replace(open, close + 1 - open, choices[pick(choices.size())]);
    }
    const size_t body = text.find(".address_size 64") + 16;
    std::string result = text.substr(0, body);
    for (const char c : text.substr(body)) {
      result += c == ' ' || (c == '~' && pick(2) == 0) ? blank()
                : c == '~'                             ? ""
                                                       : std::string(1, c);
    }
    return result;
  }

  std::mt19937 random_;
};

std::vector<std::string> group_members(const ptx::Module& module) {
  std::vector<std::string> all;
  for (const ptx::Group& group : ptx::groups(module)) {
    std::string& members = all.emplace_back();
    for (const size_t kernel : group.kernels)
      members += base::format("{} ", module.kernels()[kernel].name);
    for (const size_t variable : group.variables) members += module.variables()[variable].name;
  }
  return all;
}

TEST(Spelling, ChangesNeitherTheGroupsNorWhatTheyNeed) {
  constexpr unsigned kSeeds = 80;
  unsigned accepted = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const std::string text = Speller(seed).module();
    SCOPED_TRACE(text);
    bool ok = false;
    run_ptxas(13, text, "sm_75", ok);
    if (!ok) continue;
    ++accepted;
    const ptx::Module module = ptx::Module::parse(text, "k.ptx");
    ASSERT_THAT(group_members(module),
                testing::ElementsAre("bump report hits", "alone ", "amplify gain"));
    ptx::Goal goal = goal_of("sm_75");
    goal.trust_header = false;
    for (const ptx::Group& group : ptx::groups(module)) {
      ptx::Selection selection;
      selection.add(group);
      ASSERT_TRUE(assembles(ptx::fit(module, goal, selection)));
    }
  }
  EXPECT_GT(accepted, kSeeds / 2);
}

TEST(Spelling, APrototypeThatIsNotUnderstoodKeepsTheModuleWhole) {
  const std::string kernels = kernel_of("a", "") + kernel_of("b", "");
  EXPECT_EQ(ptx::groups(module_of(".extern .func f() .noreturn\n" + kernels)).size(), 2);
  EXPECT_EQ(ptx::groups(module_of(".extern .func f() .novel x;\n" + kernels)).size(), 1);
}

TEST(Spelling, TheHeaderOfTheFirstGpusStays) {
  const ptx::Module module = ptx::Module::parse(
      ".version 1.4\n.target sm_10, map_f64_to_f32\n.entry a() { exit; }\n.entry b() { exit; }\n",
      "k.ptx");
  ptx::Goal goal = goal_of("sm_90");
  goal.trust_header = false;
  const std::string text = fit_whole(module, goal).text;
  EXPECT_THAT(text, testing::StartsWith(".version 1.4\n.target sm_10, map_f64_to_f32"));
  bool ok = false;
  const std::string log = run_ptxas(13, text, "sm_90", ok);
  EXPECT_TRUE(ok) << log;
}

}  // namespace
}  // namespace anysm::test
