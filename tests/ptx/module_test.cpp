#include <random>

#include "base/strings.hpp"
#include "helpers.hpp"
#include "ptx/survey/lowest.hpp"
#include "support/errors.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(Module, ReadsHeaderKernelsAndParameters) {
  const ptx::Module module = module_of(
      ".entry first(.param .u8 a, .param .align 16 .b8 b[0x20],\n"
      "  .param .u64 .ptr .global .align 1 c) .maxntid 32, 1, 1 .pragma \"nounroll\"; { ret; }\n"
      ".entry declared(); .weak .entry second{ret;}",
      "sm_90a, texmode_independent");
  EXPECT_EQ(module.target().name(), "sm_90a");
  EXPECT_EQ(module.isa().text(), "8.8");
  ASSERT_EQ(module.kernels().size(), 2U);
  EXPECT_THAT(module.kernels()[0].parameters,
              ElementsAre(FieldsAre("a", 1, 1, false, true), FieldsAre("b", 32, 16, false, false),
                          FieldsAre("c", 8, 8, false, true)));
  EXPECT_EQ(module.kernels()[1].line, 6U);
  EXPECT_EQ(module.find_kernel("second"), 1U);
  EXPECT_FALSE(module.find_kernel("declared"));
}

TEST(Module, SizesVariablesAndTellsStateFromConstants) {
  const ptx::Module module = module_of(
      ".global .attribute(.managed) .u32 a, b[2] = {1, 2};\n.const .v4 .f32 c;\n"
      ".global .u16 d[][2] = {{1, 2}, {3, 4}, {5, 6}};\n.global .b8 $str[2] = {65};\n.shared .b8 "
      "s[4];");
  EXPECT_THAT(module.variables(),
              ElementsAre(FieldsAre("a", 4, 4, true), FieldsAre("b", 4, 8, true),
                          FieldsAre("c", 5, 16, true), FieldsAre("d", 6, 12, true),
                          FieldsAre("$str", 7, 2, false)));
}

TEST(Module, IgnoresCommentsAndStringsAndWritesPlainText) {
  const std::string name(1000, 'k');
  const ptx::Module module = module_of(
      base::format("// .entry fake() {{ gr\xc3\xbc\xc3\x9f \"\n/* .target sm_120\n }} */ .file 1 "
                   "\"C:\\\xc3\xa9 {{ // \\\"\n# 5 \"a.cu\"\n{}",
                   kernel_of(name,
                             "/* } wmma.load; \xe2\x82\xac */ { .reg .b32 t; mov/**/.b32 t, "
                             "r; } // {\n.pragma \"}\";")));
  ASSERT_EQ(module.kernels().size(), 1U);
  EXPECT_EQ(module.kernels()[0].name, name);
  EXPECT_EQ(module.kernels()[0].line, 8U);
  EXPECT_TRUE(assembles(fit_whole(module, goal_of("sm_50"))));
}

TEST(Module, ListsWhatALinkNeeds) {
  const ptx::Module module = module_of(
      ".extern .func vprintf(); .extern .func used(); .extern .func idle(); .extern .func dead();\n"
      ".extern .shared .b8 dynamic[]; .extern .global .u32 table; .visible .global .u32 mine;\n"
      ".weak .func inlined() { ret; } .func unreached() { call dead; } .visible .func api() { call "
      "used; }\n" +
      kernel_of("k", "call vprintf; mov.u64 d, dynamic; ld.global.u32 r, [table+4];"));
  EXPECT_THAT(module.exports(), ElementsAre("mine", "api", "k"));
  EXPECT_THAT(module.weak_exports(), ElementsAre("inlined"));
  EXPECT_THAT(module.imports(), testing::UnorderedElementsAre("used", "table"));
  EXPECT_TRUE(module_of(kernel_of("k", "")).is_self_contained());
}

TEST(Module, SaysWhatIsWrongAndWhere) {
  const auto whole = [](const char* text, std::initializer_list<std::string> phrases) {
    return fails_with([&] { ptx::Module::parse(text, "k.ptx"); }, ANYSM_ERROR_BAD_PTX, phrases);
  };
  const auto rest = [](const char* text, std::initializer_list<std::string> phrases) {
    return fails_with([&] { module_of(text); }, ANYSM_ERROR_BAD_PTX, phrases);
  };
  EXPECT_TRUE(whole("", {"k.ptx:1", "empty"}));
  EXPECT_TRUE(whole("// nothing\n", {"empty but for comments"}));
  EXPECT_TRUE(whole("\n__global__ void k() {}", {"k.ptx:2", "not PTX", "CUDA source"}));
  EXPECT_TRUE(whole(".version 8.0\n.entry k() {}", {"k.ptx:2", "'.target'"}));
  EXPECT_TRUE(whole(".version 8.0\n.target sm_7", {"k.ptx:2", "cut off"}));
  EXPECT_TRUE(rest(".entry k() {\n mov.u32 r", {"k.ptx:5", "cut off", "'k'", "line 4"}));
  EXPECT_TRUE(rest(".entry k(.param .u32", {"k.ptx:4", "cut off"}));
  EXPECT_TRUE(rest("/* open", {"k.ptx:4", "comment"}));
  EXPECT_TRUE(rest(".entry k() {\n\xc2\xa0ret; }", {"k.ptx:5", "not ASCII"}));
  EXPECT_TRUE(rest(".entry k() {}\n.entry k() {}", {"k.ptx:5", "defined twice", "line 4"}));
  EXPECT_TRUE(rest(".entry k() {}\n.version 8.0", {"k.ptx:5", "cannot be joined"}));
  EXPECT_TRUE(rest("}\n", {"k.ptx:4", "'}'"}));
}

TEST(Module, LimitsNesting) {
  const auto nested = [](size_t depth) {
    return ".entry k()" + std::string(depth, '{') + std::string(depth, '}');
  };
  EXPECT_EQ(module_of(nested(ptx::kMaxNesting)).kernels().size(), 1U);
  EXPECT_TRUE(fails_with([&] { module_of(nested(ptx::kMaxNesting + 1)); }, ANYSM_ERROR_LIMIT,
                         {"k.ptx:4", "1000"}));
}

TEST(Module, DamagedTextIsRefusedOrReadButNeverCrashes) {
  const std::string good = ptx_of_source("tests/cases/spin_lock.cu", 12, 75, {"-lineinfo"});
  std::mt19937 random(7);
  constexpr std::string_view kMarks = "{}()[];:,.\"/*@!<>=#%\n 0a";
  size_t refused = 0;
  constexpr size_t kRounds = 1500;
  for (size_t round = 0; round < kRounds; ++round) {
    std::string text = good;
    for (int edit = 0; edit < 3; ++edit)
      text.replace(random() % text.size(), random() % 12, 1, kMarks[random() % kMarks.size()]);
    if (round % 4 == 0) text.resize(random() % text.size());
    try {
      const ptx::Module module = ptx::Module::parse(text, "k.ptx");
      ptx::groups(module);
      fit_whole(module, goal_of("sm_50", "6.4"));
    } catch (const base::Error& error) {
      EXPECT_EQ(error.code(), ANYSM_ERROR_BAD_PTX) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, kRounds / 4);
  EXPECT_LT(refused, kRounds);
}

TEST(Lowest, NamesTheLinesThatSetTheLimits) {
  const ptx::LowestRequirement lowest = ptx::lowest_requirement(
      module_of(kernel_of("k",
                          "\nredux.sync.add.s32 r, r, -1;\nld.shared::cta.u32 r, "
                          "[r];\nstacksave.u64 d;\nteleport r;")));
  EXPECT_EQ(lowest.sm.name(), "sm_80");
  EXPECT_THAT(lowest.sm_cause, FieldsAre(5, "redux.sync.add.s32"));
  EXPECT_EQ(lowest.isa.text(), "7.8");
  EXPECT_EQ(lowest.isa_cause.line, 6U);
  EXPECT_EQ(lowest.lowered_sm.name(), "sm_52");
  EXPECT_EQ(lowest.lowered_cause.line, 7U);
  EXPECT_THAT(lowest.unknown, ElementsAre(FieldsAre(8, "teleport")));
}

TEST(Lowest, CountsSuffixesAndThreadScheduling) {
  EXPECT_EQ(
      ptx::lowest_requirement(module_of(kernel_of("k", "wgmma.fence.sync.aligned;"), "sm_90a"))
          .lowered_sm.name(),
      "sm_90a");
  const std::string spin =
      kernel_of("k", "again: atom.exch.b32 r, [d], 1; setp.eq.u32 p, r, 0; @p bra again;");
  EXPECT_EQ(ptx::lowest_requirement(module_of(spin, "sm_75")).sm.name(), "sm_70");
  EXPECT_EQ(ptx::lowest_requirement(module_of(spin, "sm_61")).sm.name(), "sm_30");
}

}  // namespace
}  // namespace anysm::test
