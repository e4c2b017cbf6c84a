// CUDA 13.5, and releases after it.
#include "support/newest.hpp"
#include "compile/fixture.hpp"
#include "compile/newest_isa.hpp"

namespace anysm::compile {
namespace {

class Newest : public Builder {
 protected:
  void SetUp() override {
    tools_ = test::newest_tools();
    if (tools_.empty()) GTEST_SKIP() << "tools/test.sh installs CUDA 13.5";
  }

  static spec::Spec embedded(const std::string& body) {
    spec::ResolvedSpec spec =
        test::source_spec("extern \"C\" __global__ void k(float* x) {" + body + '}');
    add_baseline_ptx(spec, test::context_of({test::kNewestCuda}));
    return {"", {text_input("k.anysm", spec::write_package(spec))}};
  }
};

TEST_F(Newest, FormsOfTheNewestIsaBuildOnTheirOwnSm) {
  const spec::SpecInput ptx =
      text_input("k.ptx",
                 ".version 9.5\n.target sm_107f\n.address_size 64\n.visible .entry k() {"
                 ".reg .b16 h; .reg .f32 f; .reg .b64 d; cvt.rz.satfinite.e4m3x2.f32 h, f, f; "
                 "st.b16 [d], h; }");
  EXPECT_TRUE(builds({"", {ptx}}, 107));
  EXPECT_TRUE(
      test::fails_with(building({"", {ptx}}, {{103}}), ANYSM_ERROR_UNSUPPORTED, {"needs sm_107f"}));
  const spec::Spec cycles = embedded("*x = __sin2pif(*x);");
  keep_only(cuda::ToolKind::ptxas);
  EXPECT_TRUE(builds(cycles, 75));
}

TEST_F(Newest, ItsEmbeddedPtxServesOldAssemblersAndDrivers) {
  const spec::Spec package = embedded("volatile float y = *x; *x = __cos2pif(y);");
  tools_ = test::toolchains_of({12}).tools;
  keep_only(cuda::ToolKind::ptxas);
  EXPECT_THAT(build(package, {{61}}).kernels[0].rules,
              testing::ElementsAre("sin/cos.2pi", "volatile local"));
  tools_.clear();
  EXPECT_THAT(build(package, {{75}, arch::kOldestDriver}).binaries.at(0).code,
              testing::HasSubstr(".version 6.4"));
}

TEST_F(Newest, AReleaseThatNoTableKnowsIsAskedForItsIsa) {
  for (const auto& [major, isa] : {std::pair(12, "8.8"), std::pair(test::kNewestCuda, "9.5")}) {
    BuildContext context = test::context_of({major});
    context.target = {{90}};
    for (cuda::Tool tool : context.tools) {
      tool.version = {13, 9};
      if (tool.kind == cuda::ToolKind::ptxas ||
          (tool.kind == cuda::ToolKind::nvjitlink && major != 12)) {
        EXPECT_EQ(newest_isa(&tool, context).text(), isa) << tool.path;
      }
    }
  }
}

TEST(NewestIsa, ADriverThatNoTableKnowsIsAskedToo) {
  BuildContext context = test::context_of({13});
  context.target = {{90}, arch::Cuda{13, 8}};
  EXPECT_EQ(newest_isa(nullptr, context).text(), "9.5");
  context.driver_link = [](const std::vector<cuda::DriverLinkInput>& inputs,
                           const cuda::JitSettings&) {
    if (inputs.at(0).bytes.starts_with(".version 9.8"))
      throw base::Error(ANYSM_ERROR_LINK, "too new");
    return std::string("a cubin");
  };
  EXPECT_EQ(newest_isa(nullptr, context).text(), "9.7");
}

}  // namespace
}  // namespace anysm::compile
