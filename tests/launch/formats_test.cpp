#include "cache/bundle.hpp"
#include "cache/entry.hpp"
#include "jit/entry/keys.hpp"
#include "jit/entry/payload.hpp"
#include "launch/fixture.hpp"

namespace anysm::test {
namespace {

// Reads a whole entry as `warm` wrote it, which must be how it would be written now.
template <class Value>
jit::Payload<Value> stored_sample(int format, const std::string& name) {
  const cache::Entry entry = cache::decode_entry(base::read_file(
      source_path(base::format("tests/formats/payloads_v{}/{}.anysm-entry", format, name))));
  jit::Payload<Value> payload;
  EXPECT_TRUE(jit::read_payload(entry.payload, payload));
  EXPECT_EQ(payload.with.format, format);
  EXPECT_TRUE(payload.with.portable);
  EXPECT_TRUE(jit::write_payload(payload) == entry.payload);
  return payload;
}

TEST(StoredPayload, AWholeModuleOfVersionOneIsRead) {
  const auto built = stored_sample<compile::BuiltModule>(1, "whole_program").value;
  EXPECT_EQ(built.compiler.text(), "NVRTC 12.9");
  EXPECT_EQ(built.cuda_arch, 750);
  EXPECT_EQ(built.kernels[0].name, "add<int>");
  EXPECT_EQ(built.kernels[0].parameters.at(0).size, 8);
  EXPECT_EQ(built.instances.at(0).symbol, "_Z3addIiEvPT_");
  EXPECT_EQ(built.variables.at(0).symbol, "calls");
  EXPECT_TRUE(built.binaries.at(0).code.starts_with("\177ELF"));
}

TEST(StoredPayload, ASplitModuleAndItsBinaryOfVersionOneAreRead) {
  const auto built = stored_sample<compile::BuiltModule>(1, "split_program").value;
  EXPECT_EQ(built.kernels[1].symbol, "second");
  EXPECT_EQ(built.kernels[1].group, 1);
  EXPECT_EQ(built.split.value().batch_ends, std::vector<size_t>{2});
  const auto binary = stored_sample<compile::Binary>(1, "unit").value;
  EXPECT_EQ(binary.compiler.text(), "ptxas 12.9");
  EXPECT_TRUE(binary.code.starts_with("\177ELF"));
}

TEST(StoredPayload, VersionTwoIsRead) {
  const auto module = stored_sample<compile::BuiltModule>(2, "fallback");
  EXPECT_TRUE(module.with.wanted_tool);
  EXPECT_EQ(module.with.headers.at(0).header.name, "absent.h");
  EXPECT_EQ(module.value.variables.at(0).size, 12);
  EXPECT_TRUE(module.value.kernels[0].parameters.at(0).is_float);
  EXPECT_EQ(stored_sample<compile::Binary>(2, "binary").choice, jit::choice_of(module.value));
}

TEST(StoredPayload, WarningsOfTheSecondGenerationAreRead) {
  const auto module = stored_sample<compile::BuiltModule>(2, "warned");
  EXPECT_EQ(module.with.generation, 2);
  EXPECT_THAT(module.value.warnings.at(0).text, testing::HasSubstr("a loop waits on memory"));
}

TEST(StoredPayload, TheThirdGenerationIsRead) {
  const auto module = stored_sample<compile::BuiltModule>(2, "typed");
  EXPECT_EQ(module.with.generation, 3);
  EXPECT_THAT(module.with.toolkit_headers.at(0).headers.names,
              testing::HasSubstr("math_constants.h"));
  EXPECT_EQ(module.value.parameter_types(module.value.kernels[0]).at(0), "float*");
}

// Release 0.1 warmed these for sm_90. While it did, `spoiled` lacked a header, and fell back.
class WarmedByTheFirstRelease : public FakeGpu {
 protected:
  WarmedByTheFirstRelease() {
    cache::import_bundle(base::read_file(sample("sm_90.bundle")), "sample",
                         *cache::Folder::writable({.folder = path("cache")}), 0);
  }
  static std::string sample(const std::string& name) {
    return source_path("tests/formats/warmed_v1/" + name);
  }

  const Spec source = Spec().file(sample("plain.cu"));
  const Spec cut = Spec().file(sample("two.ptx"));
  const Spec spoiled =
      Spec().variant("fast").file(sample("half.cu")).variant("slow").file(sample("two.ptx"));
};

TEST_F(WarmedByTheFirstRelease, ServesANodeThatCannotCompile) {
  for (const SettingMap& node :
       {SettingMap{{"ANYSM_TOOLKITS", "none"}}, SettingMap{{"ANYSM_CACHE_ONLY", "1"}}}) {
    EXPECT_EQ(route_of(runtime(node), source), "cache plain.cu native source");
    EXPECT_EQ(route_of(runtime(node), cut), "cache two.ptx native ptx");
    EXPECT_EQ(route_of(runtime(node), spoiled), "cache slow fallback ptx");
  }
  const SettingMap only_ptxas{{"ANYSM_TOOLKITS", link_into("triton", {"bin/ptxas"})}};
  EXPECT_EQ(route_of(runtime(only_ptxas), source), "cache plain.cu native source");
  EXPECT_EQ(route_of(runtime(only_ptxas), spoiled), "cache slow fallback ptx");
}

TEST_F(WarmedByTheFirstRelease, IsBuiltAgainOnceWhereThereIsACompiler) {
  for (const std::string origin : {"compiled", "cache"}) {
    EXPECT_EQ(route_of(runtime(), source), origin + " plain.cu native source");
    EXPECT_EQ(route_of(runtime(), cut), origin + " two.ptx native ptx");
    EXPECT_EQ(route_of(runtime(), spoiled), origin + " fast native source");
  }
}

TEST_F(WarmedByTheFirstRelease, WarmingAgainReplacesWhatMayBeSpoiled) {
  runtime().warm(spoiled, {"90", "580"});
  EXPECT_EQ(route_of(runtime({{"ANYSM_TOOLKITS", "none"}}), spoiled), "cache fast native source");
}

// It was warmed as written, with lanes that reach the shuffle apart.
TEST_F(FakeGpu, CodeOfTheFirstGenerationForAnOldGpuNeverServes) {
  use({{{"Pascal", 61}}, 13000});
  const std::string folder = source_path("tests/formats/warmed_v2/");
  cache::import_bundle(base::read_file(folder + "sm_61.bundle"), "sample",
                       *cache::Folder::writable({.folder = path("cache")}), 0);
  const Spec spec = Spec().file(folder + "early.ptx");
  EXPECT_TRUE(throws(
      [&] {
        route_of(runtime({{"ANYSM_CACHE_ONLY", "1"}}), spec);
      },
      ANYSM_ERROR_NOT_CACHED));
  EXPECT_EQ(route_of(runtime({{"ANYSM_TOOLKITS", "none"}}), spec),
            "compiled early.ptx lowered ptx");
}

}  // namespace
}  // namespace anysm::test
