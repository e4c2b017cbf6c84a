// Runs lowered products, copies and barriers in an interpreter, so that machines without a GPU
// check their results too.
#include <gmock/gmock.h>

#include "lowering/forms/tensor_problem.hpp"
#include "lowering/interpreter.hpp"
#include "ptx/fit.hpp"

namespace anysm::test {
namespace {

std::string lowered(const std::string& text, int sm) {
  const auto module = ptx::Module::parse(text, "form.ptx");
  const ptx::Fitted fitted =
      ptx::fit(module, {.sm = {sm}, .isa = {8, 8}, .assume_safe = true}, {.kernels = {0}});
  if (const auto refusal = fitted.first_refusal()) ADD_FAILURE() << refusal->what();
  return fitted.rules.empty() ? "" : fitted.text;
}

class InterpretedProducts : public testing::TestWithParam<int> {};

TEST_P(InterpretedProducts, HoldTheBound) {
  size_t count = 0;
  for (const TensorForm& form : tensor_forms()) {
    const bool is_narrow = form.needs_blackwell() || form.bits_of(form.a_type) < 8;
    if (form.opcode == "wmma" || (form.is_sparse() && !is_narrow) || form.has_quad_pairs() ||
        form.a_type == "f64")
      continue;
    const std::string text = lowered(module_of({form}, "sm_120a"), GetParam());
    if (text.empty()) continue;
    ++count;
    for (const Values kind : {Values::exact, Values::ordinary, Values::wide, Values::edges}) {
      const TensorProblem problem(form, kind, form.a_type == "bf16" ? 12 : 1);
      EXPECT_EQ(problem.fault_in(interpret(text, problem.work)), "") << form.mnemonic();
    }
  }
  EXPECT_GT(count, 10U);
}

INSTANTIATE_TEST_SUITE_P(Goals, InterpretedProducts, testing::Values(61, 70, 75, 89));

// With the FMAs taken out, only the tensor cores can give the result.
TEST(InterpretedBf16, TakesTensorCoresUnlessItsValuesAreTooFarApart) {
  const TensorForm form{"mma", 16, 8, 16, "f32", "bf16", "bf16", "f32"};
  std::string text = lowered(module_of({form}, "sm_80"), 75);
  text.insert(text.find(".pragma"), "ret; ");
  const auto fault_with = [&](Values kind) {
    const TensorProblem problem(form, kind, 1);
    return problem.fault_in(interpret(text, problem.work));
  };
  EXPECT_EQ(fault_with(Values::exact), "");
  EXPECT_NE(fault_with(Values::wide), "");
}

class InterpretedBarriers : public testing::TestWithParam<int> {
 protected:
  InterpretedBarriers() {
    std::mt19937_64 random(1);
    for (std::vector<Record>* records : {&work.inputs, &work.memory}) {
      for (size_t at = 0; at < kFormBlock; ++at)
        records->push_back({random(), random(), random(), random()});
    }
  }

  // Each thread's d, e, and the bits of p and p2, from the first form that has this text.
  std::vector<std::array<uint32_t, 3>> run(std::string_view part,
                                           const std::string& dead_code = "") const {
    Form form = *std::ranges::find_if(
        all_forms(), [&](const Form& one) { return one.body.find(part) != std::string::npos; });
    form.body.insert(form.body.size() - (dead_code.empty() ? 0 : 1),
                     "bra over; " + dead_code + " over:");
    std::vector<std::array<uint32_t, 3>> results;
    for (const Record& one : interpret(lowered(module_of({form}), GetParam()), work).results)
      results.push_back({low(one[0]), low(one[0] >> 32), low(one[2] >> 32)});
    return results;
  }

  static uint32_t low(uint64_t value) { return static_cast<uint32_t>(value); }

  Workload work;
};

TEST_P(InterpretedBarriers, BulkCopiesArriveInEachPhase) {
  const auto results = run("cp.async.bulk.shared::cluster.global");
  for (size_t thread = 0; thread < kFormBlock; ++thread)
    EXPECT_EQ(results[thread][0], low(3 * work.inputs[thread ^ 127][2])) << thread;
}

TEST_P(InterpretedBarriers, BulkCopiesReachGlobalMemory) {
  const auto results = run("bulk_group");
  for (size_t thread = 0; thread < kFormBlock; ++thread)
    EXPECT_EQ(results[thread][0], low(work.inputs[thread][0])) << thread;
}

TEST_P(InterpretedBarriers, APhaseWaitsForItsBytes) {
  for (const auto& result : run("mbarrier.complete_tx.relaxed")) EXPECT_EQ(result[2], 2U);
}

TEST_P(InterpretedBarriers, CountAndDropArrivals) {
  // With this in the kernel, Ampere too does without its own mbarrier.
  constexpr const char* kTransaction = "mbarrier.expect_tx.shared.b64 [gate], 0;";
  EXPECT_THAT(run("arrive_drop.noComplete", kTransaction)[0], testing::ElementsAre(256, 4, 2));
  EXPECT_EQ(run("p, [gate], 1;", kTransaction)[0][2], 1U);
}

INSTANTIATE_TEST_SUITE_P(Goals, InterpretedBarriers, testing::Values(50, 75, 86));

}  // namespace
}  // namespace anysm::test
