#include <random>

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "helpers.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

constexpr const char* kSymbolsSource = "tests/ptx/kernels/symbols.cu";

// "count read_count | counter" for each group.
std::vector<std::string> group_names(const ptx::Module& module) {
  std::vector<std::string> all;
  for (const ptx::Group& group : ptx::groups(module)) {
    std::vector<std::string> names;
    for (const size_t kernel : group.kernels) names.emplace_back(module.kernels()[kernel].name);
    if (!group.variables.empty()) names.emplace_back("|");
    for (const size_t variable : group.variables)
      names.emplace_back(module.variables()[variable].name);
    all.push_back(base::join(names, " "));
  }
  return all;
}

ptx::Fitted cut_out(const ptx::Module& module, const char* kernel, const ptx::Goal& goal) {
  return ptx::fit(module, goal, {.kernels = {module.find_kernel(kernel).value()}});
}

TEST(Groups, JoinKernelsThatShareStateOrFunctionPointers) {
  for (const int major : {11, 12, 13}) {
    EXPECT_THAT(group_names(ptx::Module::parse(ptx_of_source(kSymbolsSource, major, 75), "s.ptx")),
                testing::ElementsAre("count read_count | counter", "sine", "cosine",
                                     "first_id second_id | _ZZ7next_idiE4last", "amplify | gains",
                                     "give_function use_function", "alone", "| unused"))
        << major;
  }
}

TEST(Groups, FollowLaunchesInitialisersAndLocalState) {
  const ptx::Module module = module_of(
      ".global .u32 target; .global .u64 pointer = generic(target);\n"
      ".func counted() { .global .u32 calls; ret; }\n" +
      kernel_of("child", "") + kernel_of("parent", "mov.u64 d, child;") +
      kernel_of("a", "ld.global.u64 d, [pointer];") + kernel_of("b", "ld.global.u32 r, [target];") +
      kernel_of("c", "call counted;") + kernel_of("e", "call counted;") + kernel_of("add", "") +
      kernel_of("sum", "add.s32 r, r, 1; // target\n"));
  EXPECT_THAT(group_names(module),
              testing::ElementsAre("child parent", "a b | target pointer", "c e", "add", "sum"));
}

TEST(Cutting, KeepsOnlyWhatIsReachedAndMapsLinesBack) {
  const std::string text = ptx_of_source(kSymbolsSource, 12, 75, {"-lineinfo"});
  const ptx::Module module = ptx::Module::parse(text, "s.ptx");
  const ptx::Fitted cut = cut_out(module, "alone", goal_of("sm_61"));
  EXPECT_LT(cut.text.size(), text.size() / 8);
  EXPECT_THAT(cut.text, testing::AllOf(testing::HasSubstr("inlined_at"),
                                       testing::Not(testing::HasSubstr("counter"))));
  const auto line_of = [](const std::string& in, const char* part) {
    return 1 + std::count(in.begin(), in.begin() + static_cast<ptrdiff_t>(in.find(part)), '\n');
  };
  EXPECT_EQ(cut.input_line(line_of(cut.text, "shfl.sync.bfly")), line_of(text, "shfl.sync.bfly"));
  EXPECT_EQ(line_of(fit_whole(module, goal_of("sm_50", "6.4")).text, "shfl.sync.bfly"),
            line_of(text, "shfl.sync.bfly"));
}

TEST(Cutting, SaysWhenCodeNeedsSubroutines) {
  const ptx::Module module = module_of(".func f() { ret; }\n" + kernel_of("calls", "call f;") +
                                       kernel_of("divides", "div.rn.f32 r, r, r;") +
                                       kernel_of("guesses", "div.approx.f32 r, r, r;"));
  EXPECT_TRUE(cut_out(module, "calls", goal_of("sm_90")).needs_subroutines);
  EXPECT_TRUE(cut_out(module, "divides", goal_of("sm_90")).needs_subroutines);
  EXPECT_FALSE(cut_out(module, "guesses", goal_of("sm_90")).needs_subroutines);
}

TEST(Cutting, DebugSectionsStayOnlyWithTheWholeModule) {
  const ptx::Module module =
      ptx::Module::parse(ptx_of_source(kSymbolsSource, 12, 75, {"-G"}), "s.ptx");
  EXPECT_EQ(ptx::groups(module).size(), 1U);
  ptx::Goal goal = goal_of("sm_61");
  const ptx::Fitted whole = fit_whole(module, goal);
  EXPECT_THAT(whole.text, testing::HasSubstr(".debug_info"));
  EXPECT_TRUE(assembles(whole));
  EXPECT_THAT(cut_out(module, "count", goal).text, testing::Not(testing::HasSubstr("debug")));
  goal.drop_line_info = true;
  EXPECT_THAT(
      fit_whole(module, goal).text,
      testing::Not(testing::AnyOf(testing::HasSubstr("debug"), testing::HasSubstr(".loc\t"))));
}

void check_random_cuts(const std::string& text, std::mt19937& random) {
  const ptx::Module module = ptx::Module::parse(text, "s.ptx");
  const std::vector<ptx::Group> groups = ptx::groups(module);
  const std::vector<std::pair<const char*, const char*>> goals = {
      {"37", "6.4"}, {"50", "6.4"}, {"52", "8.8"}, {"60", "7.0"},
      {"61", "7.4"}, {"70", "6.5"}, {"75", "7.2"}, {"86", "8.0"}};
  for (int round = 0; round < 6; ++round) {
    const auto& [sm, isa] = goals[random() % goals.size()];
    ptx::Goal goal = goal_of(sm, isa);
    goal.drop_line_info = random() % 4 == 0;
    ptx::Selection selection{.keep_lines = random() % 2 == 0};
    for (size_t count = 1 + random() % 3; count > 0; --count)
      selection.add(groups[random() % groups.size()]);
    SCOPED_TRACE(base::format("sm_{}, ISA {}", sm, isa));
    const ptx::Fitted once = ptx::fit(module, goal, selection);
    EXPECT_TRUE(!once.first_refusal());
    EXPECT_TRUE(assembles(once));
    goal.trust_header = false;
    const ptx::Fitted twice = fit_whole(ptx::Module::parse(once.text, "once.ptx"), goal);
    EXPECT_EQ(twice.text, once.text);
  }
}

TEST(Cutting, RandomCutsAssembleAndLoweringTwiceChangesNothing) {
  std::mt19937 random(2);
  for (const int major : {11, 12, 13}) {
    for (const char* const option : {"-DPLAIN", "-lineinfo", "-G"}) {
      SCOPED_TRACE(base::format("NVRTC {} {}", major, option));
      check_random_cuts(ptx_of_source(kSymbolsSource, major, 90, {option}), random);
    }
  }
  check_random_cuts(base::read_file(source_path("tests/ptx/kernels/from_clang.ptx")), random);
}

}  // namespace
}  // namespace anysm::test
