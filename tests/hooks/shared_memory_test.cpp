// Kernels that want more shared memory than the GPU has, and cubins that hold their PTX.
#include "cuda/tools/ptxas.hpp"
#include "hooks/program.hpp"
#include "support/compilers.hpp"
#include "support/paths.hpp"

namespace anysm::hooks {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string ptx_with(const std::string& array) {
  return ".version 8.0\n.target sm_80\n.address_size 64\n" + array +
         ".visible .entry k() { .reg .b32 r; mov.u32 r, %tid.x; st.shared.u32 [r], r;\n"
         "ld.volatile.shared.u32 r, [words]; ret; }\n";
}

class SharedMemory : public HookedProgram {
 protected:
  static Result launch(cuda::Function function, unsigned bytes) {
    if (const Result result =
            cuFuncSetAttribute(function, cuda::kMaxDynamicSharedBytes, static_cast<int>(bytes)))
      return result;
    return cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, bytes, nullptr, nullptr, nullptr);
  }
  std::string cubin(std::vector<std::string> options) const {
    const auto tools = cuda::find_toolchains({{{test::toolkit_root(12)}}}).tools;
    return cuda::Ptxas(*std::ranges::find(tools, cuda::ToolKind::ptxas, &cuda::Tool::kind),
                       test::compilers())
        .assemble({.ptx = dynamic, .name = "k.ptx", .sm = {80}, .options = std::move(options)})
        .code;
  }

  const std::string dynamic = ptx_with(".extern .shared .align 4 .b8 words[];\n");
  const fake::Machine ampere{{{"Ampere", 80}}, 13000};
};

TEST_F(SharedMemory, ALaunchThatDoesNotFitSpillsWithOneWarning) {
  allow_code_from_elsewhere();
  const std::string printed = run(pascal, [&] {
    const cuda::Function kernel = function(load(fatbin_of_ptx(dynamic)), "k");
    EXPECT_EQ(launch(kernel, 1024), 0);
    EXPECT_EQ(loads().size(), 1U);
    for (const unsigned bytes : {96 << 10, 300 << 10}) EXPECT_EQ(launch(kernel, bytes), 0);
    EXPECT_EQ(fake::launches().back().shared_bytes, 48U << 10);
    EXPECT_EQ(launch(kernel, 2 << 20), cuda::kInvalidValue);
  });
  EXPECT_THAT(printed, testing::AllOf(HasSubstr("needs 96 KB"), Not(HasSubstr("needs 300 KB")),
                                      HasSubstr("2097152 bytes")));
}

TEST_F(SharedMemory, StaticMemoryThatDoesNotFitSpills) {
  run(pascal, [&] {
    EXPECT_EQ(launch(function(load(ptx_with(".shared .align 4 .b8 words[80000];\n")), "k"), 0), 0);
    EXPECT_EQ(fake::launches().back().shared_bytes, 48U << 10);
  });
}

TEST_F(SharedMemory, ACubinThatFitsSpillsOnlyIfItHasItsPtx) {
  const std::string with_lines = cubin({"-lineinfo"});
  const std::string bare = cubin({});
  const std::string printed = run(ampere, [&] {
    EXPECT_EQ(launch(function(load(with_lines), "k"), 200 << 10), 0);
    EXPECT_EQ(fake::launches().back().shared_bytes, 163U << 10);
    EXPECT_EQ(launch(function(load(bare), "k"), 200 << 10), cuda::kInvalidValue);
  });
  EXPECT_THAT(printed, HasSubstr("204800 bytes"));
}

TEST_F(SharedMemory, ACubinForAnotherSmIsBuiltFromItsLineInformation) {
  const std::string with_lines = cubin({"-lineinfo"});
  base::write_file(path("k.cubin"), with_lines);
  for (const fake::Machine& machine : {pascal, hopper}) {
    const std::string printed = run(machine, [&] {
      cuda::Module from_file = nullptr;
      ASSERT_EQ(cuModuleLoad(&from_file, path("k.cubin").c_str()), 0);
      for (cuda::Module module : {from_file, load(with_lines)})
        EXPECT_EQ(launch(function(module, "k"), 16), 0);
      EXPECT_EQ(loads().back(), base::format("sm_{} cubin: k", machine.gpus[0].sm));
    });
    EXPECT_EQ(printed, "");
  }
}

}  // namespace
}  // namespace anysm::hooks
