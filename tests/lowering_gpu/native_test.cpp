// Runs code as written and as lowered for older GPUs on the same new GPU, and compares.
#include <gtest/gtest.h>

#include <iostream>
#include <set>

#include "base/strings.hpp"
#include "lowering/forms/libraries.hpp"
#include "lowering_gpu/compare.hpp"
#include "ptx/fit.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

constexpr size_t kSlices = 16;
// 256 threads race for each address, so that a .bf16 still counts them exactly.
constexpr size_t kRacingThreads = 16384;

std::vector<ptx::Goal> compared_goals() {
  std::vector<ptx::Goal> goals;
  for (const int sm : {37, 50, 53, 60, 61, 70, 72, 75, 80, 86, 89}) goals.push_back({{sm}, {8, 6}});
  goals.push_back({{75}, {6, 4}});
  goals.push_back({{80}, {7, 0}});
  goals.push_back({{90}, {7, 8}});
  for (ptx::Goal& goal : goals) goal.assume_safe = true;
  return goals;
}

class AgainstNative : public testing::Test {
 protected:
  void SetUp() override {
    std::string why_not;
    runner_ = PtxRunner::get(why_not);
    if (runner_ == nullptr) GTEST_SKIP() << why_not;
  }

  // Runs each distinct lowering of a kernel. The same text counts twice if its targets schedule
  // warps differently.
  void compare_lowerings(const ptx::Module& module, size_t kernel, const std::string& native_ptx,
                         const Form& form) {
    const std::string name(module.kernels()[kernel].name);
    const Workload& work = workload_of(form.inputs);
    const size_t threads = form.agreement.in_any_order ? kRacingThreads : work.inputs.size();
    const KernelOutput native = runner_->run(native_ptx, name, work, threads);
    std::set<std::pair<bool, std::string>> seen;
    for (const ptx::Goal& goal : compared_goals()) {
      const ptx::Fitted lowered = ptx::fit(module, goal, {.kernels = {kernel}});
      if (lowered.kernels.empty() || lowered.rules.empty()) continue;
      const std::string code = lowered.text.substr(lowered.text.find(".address_size"));
      if (!seen.emplace(goal.sm.number < 70, code).second) continue;
      EXPECT_TRUE(agree(native, runner_->run(lowered.text, name, work, threads), form.inputs,
                        form.agreement))
          << form.body << " for " << goal.sm.name() << " and ISA " << goal.isa.text();
    }
    EXPECT_FALSE(seen.empty()) << "never lowered: " << form.body;
    lowerings_ += static_cast<int>(seen.size());
  }

  void TearDown() override { RecordProperty("lowerings", lowerings_); }

 private:
  const PtxRunner* runner_ = nullptr;
  int lowerings_ = 0;
};

class FormsAgainstNative : public AgainstNative, public testing::WithParamInterface<size_t> {};

TEST_P(FormsAgainstNative, Agree) {
  for (size_t i = GetParam(); i < all_forms().size(); i += kSlices) {
    const Form& form = all_forms()[i];
    std::cout << form.body << '\n' << std::flush;  // names the form if the driver crashes or hangs
    const auto module = ptx::Module::parse(module_of({form}), "form.ptx");
    EXPECT_NO_THROW(compare_lowerings(module, 0, native_module_of(form), form)) << form.body;
  }
}

INSTANTIATE_TEST_SUITE_P(Slices, FormsAgainstNative, testing::Range(size_t{0}, kSlices));

TEST_F(AgainstNative, LibrariesAgree) {
  const auto nvrtc = first_tool(cuda::ToolKind::nvrtc, {{{toolkit_root(13)}}});
  ASSERT_TRUE(nvrtc);
  const std::string text = compile_libraries(*nvrtc);
  const auto module = ptx::Module::parse(text, "libraries.ptx");
  for (size_t kernel = 0; kernel < module.kernels().size(); ++kernel) {
    const std::string name(module.kernels()[kernel].name);
    const Inputs inputs = name == "halves"         ? Inputs::f16
                          : name == "brain_floats" ? Inputs::bf16
                                                   : Inputs::integers;
    compare_lowerings(module, kernel, text, {inputs, name});
  }
}

}  // namespace
}  // namespace anysm::test
