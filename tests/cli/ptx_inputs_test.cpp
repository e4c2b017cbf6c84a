// PTX that other compilers made, and embedded variants that differ only in their defines.
#include "base/strings.hpp"
#include "cli/fleet_fixture.hpp"

namespace anysm::test {
namespace {

using testing::HasSubstr;

class GivenInput : public FleetFixture {
 protected:
  std::string ptx_with(const Words& symbols, const std::string& body = "") {
    std::string text = ".version 8.0\n.target sm_75\n.address_size 64\n";
    for (const std::string& symbol : symbols) {
      text += base::format(".visible .entry {}() {{ .reg .b32 r; {} ret; }}\n", symbol, body);
    }
    return tool.write("k.ptx", text);
  }
  ToolRun pick(const std::string& ptx, const std::string& kernel) {
    return tool.run(
        {"compile", ptx, "--arch", "86", "--kernel", kernel, "-o", "k.cubin", "--json"});
  }
};

TEST_F(GivenInput, AKernelOfPtxIsFoundAsInCpp) {
  install({13});
  const std::string ptx = ptx_with({"_Z4fillILj3EEvv", "_Z4fillILj4EEvv", "_Z5scaleIL4Mode1EEvv"});
  EXPECT_EQ(pick(ptx, "fill<4>").json["kernels"][0]["symbol"], "_Z4fillILj4EEvv");
  EXPECT_EQ(pick(ptx, "fill<5>").json["error"]["code"], "not_found");
  const ToolRun by_enumerator = pick(ptx, "scale<Mode::twice>");
  EXPECT_EQ(by_enumerator.json["error"]["code"], "not_found");
  EXPECT_THAT(by_enumerator.json["error"]["message"].get<std::string>(),
              HasSubstr("write 'scale<(Mode)1>'"));
  EXPECT_EQ(pick(ptx, "scale<(Mode)1>").status, 0);
}

TEST_F(GivenInput, AnEnumeratorThatCouldMeanTwoKernelsMeansNone) {
  install({13});
  const std::string ptx = ptx_with({"_Z5scaleIL4Mode0EEvv", "_Z5scaleIL4Mode1EEvv"});
  EXPECT_THAT(pick(ptx, "scale<Mode::twice>").out, HasSubstr("could mean several kernels"));
  EXPECT_EQ(pick(ptx, "scale<(Mode)1>").status, 0);
}

TEST_F(GivenInput, CheckDoesNotVouchForAnInstructionThatItDoesNotKnow) {
  const std::string ptx = ptx_with({"k"}, "teleport.b32 r, r;");
  const auto answer = run({"check", ptx, "--arch", "86", "--driver", "580"}, 1);
  EXPECT_EQ(answer["results"][0]["verdict"], "unsupported");
  EXPECT_THAT(answer["error"]["message"].get<std::string>(), HasSubstr("teleport.b32"));
}

TEST_F(GivenInput, EmbedTakesDefinesForEachVariant) {
  install({12});
  tool.write("k.cu", "extern \"C\" __global__ void NAME() {}");
  run({"embed", "k.cu", "--variant", "a:80-:-DNAME=wide", "--variant", "b:all:-DNAME=narrow", "-o",
       "k.anysm"});
  for (const auto& [sm, name] : {std::pair("86", "wide"), std::pair("61", "narrow")}) {
    EXPECT_EQ(run({"compile", "k.anysm", "--arch", sm, "-o", "k.cubin"})["kernels"][0]["name"],
              name);
  }
}

}  // namespace
}  // namespace anysm::test
