#include "lowering/real_ptxas.hpp"

#include "cuda/tools/ptxas.hpp"
#include "lowering/forms/libraries.hpp"
#include "support/compilers.hpp"
#include "support/paths.hpp"

namespace anysm::test {

testing::AssertionResult assembles(const ptx::Fitted& fitted) {
  const std::string root = toolkit_root(fitted.target.number < 50 ? 11 : 12);
  const auto ptxas = first_tool(cuda::ToolKind::ptxas, {{{root}}});
  if (!ptxas) return testing::AssertionFailure() << "no ptxas in " << root;
  const cuda::Outcome outcome =
      cuda::Ptxas(*ptxas, compilers())
          .assemble({.ptx = fitted.text, .name = "out.ptx", .sm = fitted.target});
  if (!outcome.built()) return testing::AssertionFailure() << outcome.log;
  const size_t kept = std::ranges::count_if(fitted.kernels, [](const ptx::Outcome& kernel) {
    return kernel.verdict != ptx::Verdict::refused;
  });
  if (outcome.usage.size() != kept) {
    return testing::AssertionFailure()
           << "ptxas made " << outcome.usage.size() << " kernels of " << kept;
  }
  return testing::AssertionSuccess();
}

}  // namespace anysm::test
