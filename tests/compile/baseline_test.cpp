// The PTX that `anysm embed` adds to a source.
#include "compile/fixture.hpp"

namespace anysm::compile {
namespace {

std::string with_inline_ptx(const std::string& instruction) {
  return "extern \"C\" __global__ void k(unsigned* p) { asm volatile(\"" + instruction +
         "\" : \"=r\"(p[1]) : \"r\"(p[0])); p[2] = __CUDA_ARCH__; }";
}

TEST_F(Builder, EmbeddedPtxIsCompiledForTheSmThatItsInlinePtxNeeds) {
  const spec::SpecInput package =
      text_input("k.anysm", test::package_of(with_inline_ptx("redux.sync.add.u32 %0, %1, -1;")));
  keep_only(cuda::ToolKind::ptxas);
  EXPECT_EQ(build(package, 90).cuda_arch, 800);
  const BuiltModule older = build(package, 61);
  EXPECT_EQ(older.cuda_arch, 500);
  EXPECT_EQ(older.verdict, Verdict::lowered);
}

TEST(Baseline, HasNoPtxThatNoGpuWouldTake) {
  const spec::ResolvedSpec spec =
      test::spec_with_ptx(with_inline_ptx("mapa.shared::cluster.u32 %0, %1, 1;"));
  const std::vector<spec::InputForm>& forms = spec.variants[0].inputs[0].forms;
  ASSERT_EQ(forms.size(), 2);
  EXPECT_EQ(forms[1].sm.number, 90);
}

TEST(Baseline, IsAssembledBeforeItIsShipped) {
  EXPECT_TRUE(test::fails_with([] { test::spec_with_ptx(with_inline_ptx("add.u32 %0, %1;")); },
                               ANYSM_ERROR_BAD_PTX, {"Arguments mismatch", "inline PTX"}));
}

TEST_F(Builder, DefinesCanDifferByVariant) {
  spec::Spec spec = source(
      "static_assert(TILE == (__CUDA_ARCH__ >= 800 ? 128 : 32) && ALL == 1);"
      "__global__ void k() {}",
      {"-DALL=1"});
  spec.variants = {{"large", {{80}}, {}, {"TILE=128"}}, {"small", {}, {}, {"TILE=32"}}};
  EXPECT_EQ(build(spec, {{86}}).variant, "large");
  EXPECT_EQ(build(spec, {{75}}).variant, "small");
}

}  // namespace
}  // namespace anysm::compile
