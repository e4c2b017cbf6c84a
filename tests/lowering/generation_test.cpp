// A cache key holds nothing of what anysm does to the code, so that warmed caches outlive a
// release. Only the generation retires the entries of a build that has changed.
#include <gtest/gtest.h>

#include "base/strings.hpp"
#include "compile/build_module.hpp"
#include "jit/entry/built_with.hpp"
#include "lowering/forms/forms.hpp"
#include "lowering/forms/tensor_forms.hpp"
#include "spec/headers/standard.hpp"
#include "support/prebuilt.hpp"

namespace anysm::test {
namespace {

std::string lowered_forms() {
  std::string all;
  for (const std::string& text : {module_of(all_forms()), module_of(tensor_forms(), "sm_120a")}) {
    const ptx::Module module = ptx::Module::parse(text, "forms.ptx");
    for (const ptx::Goal& goal : std::vector<ptx::Goal>{{{37}, {7, 8}},
                                                        {{50}, {8, 8}},
                                                        {{61}, {8, 8}},
                                                        {{70}, {8, 8}},
                                                        {{75}, {8, 8}},
                                                        {{80}, {7, 0}},
                                                        {{90}, {7, 8}}})
      all += base::hash(ptx::fit(module, goal, ptx::Selection::whole(module)).text).hex();
  }
  return all;
}

// CUDA 12 is of one fixed version here, and CUDA 13 may be the machine's own.
std::string built_case(const std::string& name, int sm) {
  try {
    const auto package = spec::resolve({"", {{case_path(name)}}}).package;
    compile::BuildContext context = context_of({12});
    context.target = {{sm}};
    compile::BuildResult result = compile::build_module(package->spec(), context);
    compile::BuiltModule& built = result.built;
    if (result.split) built.binaries = {result.split->build(built, built.all_groups(), context)};
    std::string text = built.binaries.at(0).code;
    for (const compile::KernelInfo& kernel : built.kernels)
      text += base::format("{} {} {}", kernel.symbol, kernel.group, kernel.refusal.has_value());
    return base::hash(text).hex();
  } catch (const base::Error& error) {
    return base::status_name(error.code());
  }
}

TEST(Generation, RisesWheneverTheCodeForACorpusChanges) {
  std::string outputs = std::string(spec::standard_headers_digest()) + lowered_forms();
  for (const char* name :
       {"body_for_ampere.cu", "body_for_hopper.cu", "counters.ptx", "own_namespace.cu",
        "portable_tile.cu", "subroutines.cu", "sum_squares_isa90.ptx", "tensor_tile.cu"}) {
    for (const int sm : {61, 90}) outputs += built_case(name, sm);
  }
  EXPECT_EQ(base::format("{} {}", jit::kGeneration, base::hash(outputs).hex()),
            "3 6be408d4988f861bba1b7eb49d710361")
      << "If only the corpus has changed, update the digest. Otherwise raise kGeneration too, and "
         "if the old code could be wrong, say which in jit/entry/known_faults.cpp";
}

}  // namespace
}  // namespace anysm::test
