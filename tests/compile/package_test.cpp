#include "compile/fixture.hpp"
#include "ptx/index/module.hpp"
#include "spec/names.hpp"
#include "spec/options.hpp"

namespace anysm::compile {
namespace {

using testing::ElementsAre;

TEST(Package, KeepsEverythingAndItsKey) {
  spec::ResolvedSpec resolved =
      test::spec_with_ptx("template <class T> __global__ void k(T*) {}", {"k<int>"});
  resolved.variants[0].range = arch::parse_sm_range("50-90");
  resolved.flags.assume_safe = true;
  const std::string bytes = spec::write_package(resolved);
  const spec::Package read(bytes, "k.anysm");
  EXPECT_EQ(read.summary(), spec::Package(resolved).summary());
  EXPECT_EQ(spec::write_package(read.spec()), bytes);
  EXPECT_EQ(read.spec().variants[0].inputs[0].forms[1].instances[0].symbol, "_Z1kIiEvPT_");
}

TEST(Package, DamageAnywhereIsNoticed) {
  const std::string good = spec::write_package(test::source_spec("__global__ void k() {}"));
  for (size_t at = 0; at < good.size(); ++at) {
    std::string flipped = good;
    flipped[at] ^= 0x21;
    for (const std::string& bad : {flipped, good.substr(0, at)}) {
      EXPECT_TRUE(test::fails_with([&] { spec::Package(bad, "k.anysm").spec(); },
                                   ANYSM_ERROR_BAD_INPUT, {"k.anysm"}))
          << at;
    }
  }
}

TEST(Baseline, HasTheLowestHeaderThatTheCodeAllows) {
  const auto header = [](const char* body) {
    const auto module = ptx::Module::parse(
        test::ptx_of(std::string("__global__ void k(int* x) {") + body + "}"), "k.ptx");
    return module.target().name() + " " + module.isa().text();
  };
  EXPECT_EQ(header("*x = 1;"), "sm_35 6.4");
  EXPECT_EQ(header("*x = __match_any_sync(~0u, *x);"), "sm_70 6.4");
  EXPECT_EQ(header("*x = __reduce_add_sync(~0u, *x);"), "sm_80 7.0");
  EXPECT_EQ(header("static_assert(__CUDA_ARCH__ >= 700); while (atomicCAS(x, 0, 1)) {} x[1]++; "
                   "atomicExch(x, 0);"),
            "sm_70 6.4");
}

TEST(Names, AreSpelledOneWay) {
  EXPECT_EQ(spec::normal_name(" &::ns::f< unsigned  int , 3 > "), "ns::f<unsigned int,3>");
  EXPECT_EQ(spec::name_of_symbol("_ZN2ns1fIjLi3EEEvPFvT_E"), "ns::f<unsigned int,3>");
  EXPECT_EQ(spec::name_of_symbol("_ZN12_GLOBAL__N_11kEv"), "k");
  EXPECT_EQ(spec::name_of_symbol("i"), "i");
}

TEST(Options, AreTakenInEverySpelling) {
  const spec::SortedOptions sorted =
      spec::sort_options({"-Ia", "-I", "b", "--include-path=c d", "-D X=1", "--define-macro=Y",
                          "-include", "p.h", "-maxrregcount=32", "-Xptxas", "-O1", "-lineinfo"});
  EXPECT_THAT(sorted.include_folders, ElementsAre("a", "b", "c d"));
  EXPECT_THAT(sorted.defines, ElementsAre("X=1", "Y"));
  EXPECT_THAT(spec::sort_options({"-w", "-DA", "-U", "A"}).nvrtc, ElementsAre("-DA", "-UA", "-w"));
  EXPECT_THAT(sorted.pre_includes, ElementsAre("p.h"));
  EXPECT_THAT(spec::assembler_options(sorted.nvrtc).for_ptxas(),
              ElementsAre("-O1", "-maxrregcount=32", "-lineinfo"));
  EXPECT_TRUE(
      test::fails_with([] { spec::sort_options({"-I"}); }, ANYSM_ERROR_INVALID_ARGUMENT, {"-I"}));
}

}  // namespace
}  // namespace anysm::compile
