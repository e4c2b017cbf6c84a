// Each file in passes/ is named for a pass. NAME.ptx goes in, and NAME.after is its functions as
// they are after that pass. A first line like "// sm_61 7.0" gives the GPU and the ISA.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "base/os/files.hpp"
#include "ptx/helpers.hpp"
#include "ptx/ir/function.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

class Pass : public testing::TestWithParam<std::string_view> {};

TEST_P(Pass, TurnsTheFileBeforeIntoTheFileAfter) {
  const std::string path = source_path("tests/ptx/passes/" + std::string(GetParam()));
  const std::string before = base::read_file(path + ".ptx");
  std::string slashes;
  std::string sm;
  std::string isa;
  std::istringstream(before) >> slashes >> sm >> isa;
  ptx::Goal goal = goal_of(sm, isa);
  if (GetParam().starts_with("spill")) goal.spilling_threads = 256;
  if (GetParam() == "block-limit") goal.block_limits = {{"k", 512}};
  std::string after;
  goal.after_pass = [&](std::string_view pass, const ptx::Function& function) {
    ptx::verify(function);
    if (pass == GetParam()) after += ptx::print(function, ptx::Layout::readable) + '\n';
  };
  const ptx::Fitted fitted =
      ptx::fit(ptx::Module::parse(before, "before.ptx"), goal, {.kernels = {0}});
  for (const ptx::Outcome& kernel : fitted.kernels) {
    if (kernel.error) after += "// refused: " + kernel.obstacle->what + '\n';
  }
  EXPECT_EQ(after, base::read_file(path + ".after"));
  EXPECT_TRUE(assembles(fitted));
}

INSTANTIATE_TEST_SUITE_P(Each, Pass, testing::ValuesIn(ptx::pass_names()), [](const auto& test) {
  std::string name(test.param);
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST(Passes, SeeOnlyWhatAWantedKernelReaches) {
  const ptx::Module module =
      module_of(".func used() { ret; }\n.func unused() { ret; }\n" +
                kernel_of("wanted", "call used; call used;") + kernel_of("other", "call unused;"));
  ptx::Goal goal = goal_of("sm_61");
  std::vector<std::string> parsed;
  goal.after_pass = [&](std::string_view pass, const ptx::Function& function) {
    if (pass == "parse") parsed.emplace_back(function.statements()[0].text);
  };
  ptx::fit(module, goal, {.kernels = {0}});
  EXPECT_THAT(parsed, testing::UnorderedElementsAre(testing::HasSubstr(" used("),
                                                    testing::HasSubstr(" wanted(")));
}

TEST(Passes, CanAskThingsOfTheLaunch) {
  const ptx::Module module = module_of(
      ".func f() { .reg .b32 r; mov.u32 r, %reserved_smem_offset_1; st.shared.u32 [r], r; }\n" +
      kernel_of("asks", "call f;") + kernel_of("plain", ""));
  const ptx::Fitted fitted = fit_whole(module, goal_of("sm_75"));
  EXPECT_GT(fitted.kernels.at(0).needs.added_shared_bytes, 0U);
  EXPECT_EQ(fitted.kernels.at(1).needs, ptx::LaunchNeeds());
}

}  // namespace
}  // namespace anysm::test
