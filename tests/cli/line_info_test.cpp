// Cubins that hold their PTX as line information.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/os/files.hpp"
#include "cli/tool.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

class LineInfo : public testing::Test {
 protected:
  LineInfo() {
    tool.environment["ANYSM_TOOLKITS"] = toolkit_root(13);
    // Without `.rn`, ptxas may fuse these.
    tool.write("k.ptx",
               ".version 8.0\n.target sm_80\n.address_size 64\n.visible .global .f32 total = 2.5;\n"
               ".visible .entry k() { .reg .f32 a, b; ld.global.f32 a, [total]; // a comment\n"
               "mul.f32 b, a, a; add.f32 a, a, b; st.global.f32 [total], a; }\n");
  }
  std::string built(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"compile", "-o", "out"});
    const ToolRun run = tool.run(arguments);
    return run.status == 0 ? base::read_file(tool.path("out")) : run.err;
  }

  Tool tool;
};

TEST_F(LineInfo, GivesTheCubinThatItsPtxWouldWithItsOptions) {
  const std::string unfused = "--option=--fmad=false";
  tool.write("fused.cubin", built({"k.ptx", "--arch=80", "--option=-lineinfo"}));
  tool.write("unfused.cubin", built({"k.ptx", "--arch=80", "--option=-lineinfo", unfused}));
  EXPECT_TRUE(built({"fused.cubin", "--arch=120"}) == built({"k.ptx", "--arch=120"}));
  EXPECT_TRUE(built({"unfused.cubin", "--arch=120"}) == built({"k.ptx", "--arch=120", unfused}));
  EXPECT_EQ(tool.run({"inspect", "fused.cubin", "--json"}).json["modules"][0]["ptx"][0], "sm_80");
  EXPECT_EQ(tool.run({"check", "fused.cubin", "--arch=75"}).status, 0);
}

TEST_F(LineInfo, TextThatLacksSomethingIsNotUsed) {
  const std::string whole = built({"k.ptx", "--arch=80", "--option=-lineinfo"});
  for (const std::string part : {".visible .entry k()", "a; }"}) {
    std::string cubin = whole;
    tool.write("cut.cubin", cubin.replace(cubin.find(part), part.size(), part.size(), ' '));
    EXPECT_THAT(built({"cut.cubin", "--arch=120"}), testing::HasSubstr("sm_80")) << part;
    EXPECT_EQ(tool.run({"check", "cut.cubin", "--arch=120"}).status, 1);
  }
}

}  // namespace
}  // namespace anysm::test
