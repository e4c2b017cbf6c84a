#include "cache/entry.hpp"

#include <fstream>
#include "jit/entry/payload.hpp"
#include "launch/fixture.hpp"
#include "support/prebuilt.hpp"

// An entry stops serving when something that it depends on, but that is not in its key, changes.
namespace anysm::test {
namespace {

using testing::HasSubstr;

constexpr const char* kNamedKernel = "extern \"C\" __global__ void NAME() {}\n";

Spec best_or_plain(const std::string& condition) {
  return Spec().variant("best").source(condition + kEmptyKernel).variant("plain").ptx(kEmptyPtx);
}

Spec best_needs_cuda_13() {
  return best_or_plain("#if __CUDACC_VER_MAJOR__ < 13\n#error\n#endif\n");
}

std::string kernel_from(const Runtime& jit, const Spec& spec) {
  const BuildResult result = jit.compile(spec, {"86"});
  return (result.cached ? "cached " : "compiled ") + result.kernels.at(0).name;
}

TEST_F(FakeGpu, FallbackEndsWhenANewerCompilerIsInstalled) {
  const SettingMap old{{"ANYSM_TOOLKITS", toolkit_root(12)}};
  runtime(old).warm(best_needs_cuda_13(), {"90"});
  EXPECT_EQ(route_of(runtime(old), best_needs_cuda_13()), "cache plain fallback ptx");
  EXPECT_EQ(route_of(runtime({{"ANYSM_TOOLKITS", "none"}}), best_needs_cuda_13()),
            "cache plain fallback ptx");
  EXPECT_EQ(route_of(runtime({{"ANYSM_CACHE_ONLY", "1"}}), best_needs_cuda_13()),
            "cache plain fallback ptx");
  EXPECT_EQ(route_of(runtime(), best_needs_cuda_13()), "compiled best native source");
  EXPECT_EQ(route_of(runtime(), best_needs_cuda_13()), "cache best native source");
}

TEST_F(FakeGpu, EveryNewerNvrtcIsAskedBeforeAFallback) {
  EXPECT_EQ(runtime().check(best_needs_cuda_13(), {"90", "535"}).variant, "best");
  runtime().warm(best_needs_cuda_13(), {"90"});
  const BuildResult node =
      runtime({{"ANYSM_TOOLKITS", "none"}}).check(best_needs_cuda_13(), {"90", "535"});
  EXPECT_EQ(node.variant, "best");
  EXPECT_TRUE(node.cached);
}

TEST_F(FakeGpu, FallbackEndsWhenTheDriverIsUpdated) {
  const std::string cubin = cubin_of(kEmptyKernel, 90);
  const Spec spec =
      Spec().variant("best").binary(cubin.data(), cubin.size()).variant("plain").ptx(kEmptyPtx);
  const auto variant_on = [&](const char* driver) {
    const BuildResult result =
        runtime({{"ANYSM_TOOLKITS", toolkit_root(12)}}).compile(spec, {"90", driver});
    return (result.cached ? "cached " : "compiled ") + result.variant;
  };
  EXPECT_EQ(variant_on("535"), "compiled plain");
  EXPECT_EQ(variant_on("535"), "cached plain");
  EXPECT_EQ(variant_on("580"), "compiled best");
}

TEST_F(FakeGpu, FallbackEndsWhenTheMissingHeaderIsInstalled) {
  const Spec spec = best_or_plain("#include <cuda_fp16.h>\n");
  copy_nvrtc("site/nvidia/cu13");
  link_into("site/nvidia/cu13", {"bin/ptxas"});
  const SettingMap used{{"ANYSM_TOOLKITS", path("site")}};
  const SettingMap warmed{{"ANYSM_TOOLKITS", path("site")}, {"ANYSM_CACHE_DIR", path("warmed")}};
  runtime(warmed).warm(spec, {"90", "580"});
  EXPECT_EQ(route_of(runtime(used), spec), "compiled plain fallback ptx");
  for (const SettingMap& settings : {used, warmed}) {
    EXPECT_EQ(route_of(runtime(settings), spec), "cache plain fallback ptx");
  }
  link_into("site/nvidia/cu13", {"include"});
  for (const SettingMap& settings : {used, warmed}) {
    EXPECT_EQ(route_of(runtime(settings), spec), "compiled best native source");
  }
}

TEST_F(FakeGpu, KernelCutFromAnotherChoiceIsNotUsed) {
  const Spec spec = Spec().ptx(std::string(kEmptyPtx) + ".visible .entry other() { ret; }\n");
  route_of(runtime(), spec);
  int changed = 0;
  for (const std::string& file : cache_entries()) {
    cache::Entry entry = cache::decode_entry(base::read_file(file));
    jit::Payload<compile::Binary> cut;
    if (entry.key.fields().back().tag != "groups" || !jit::read_payload(entry.payload, cut))
      continue;
    cut.choice = base::hash("another variant");
    entry.payload = jit::write_payload(cut);
    base::write_file(file, cache::encode_entry(entry));
    ++changed;
  }
  EXPECT_EQ(changed, 1);
  EXPECT_EQ(route_of(runtime(), spec), "compiled module.ptx native ptx");
}

class DebianToolkit : public FakeGpu {
 protected:
  DebianToolkit() {
    copy_nvrtc("usr", "lib/x86_64-linux-gnu");
    link_into("usr", {"include/cuda_runtime_api.h"});
    write("usr/include/mylib/math.h", "#include \"detail/name.h\"\n");
    write("k.cu", std::string("#include <mylib/math.h>\n") + kNamedKernel);
  }
  void install(const std::string& name) const {
    write("usr/include/mylib/detail/name.h", "#define NAME " + name + '\n');
  }
  Runtime here() { return runtime({{"ANYSM_TOOLKITS", path("usr")}}); }
  Spec source() const { return Spec().file(path("k.cu")); }
};

TEST_F(DebianToolkit, ForeignHeaderCountsAsTheUsers) {
  install("first");
  EXPECT_EQ(kernel_from(here(), source()), "compiled first");
  EXPECT_EQ(kernel_from(here(), source()), "cached first");
  install("second");
  here().warm(source(), {"86"});
  EXPECT_EQ(kernel_from(runtime({{"ANYSM_TOOLKITS", "none"}}), source()), "cached second");
  install("third");
  EXPECT_EQ(kernel_from(here(), source()), "compiled third");

  const Module module = here().load(source());
  module.kernel<>("third");
  EXPECT_FALSE(module.reload());
  install("third /* edited */");
  EXPECT_TRUE(module.reload());
  EXPECT_FALSE(module.reload());
}

TEST_F(DebianToolkit, ForeignHeaderThatWasOnlyAskedAboutCountsToo) {
  write("k.cu", std::string("#if __has_include(<extra.h>)\n#define NAME with\n#else\n"
                            "#define NAME without\n#endif\n") +
                    kNamedKernel);
  EXPECT_EQ(kernel_from(here(), source()), "compiled without");
  write("usr/include/extra.h", "\n");
  EXPECT_EQ(kernel_from(here(), source()), "compiled with");
}

TEST_F(DebianToolkit, PackageTakesForeignHeadersAlong) {
  install("packed");
  spec::Spec given;
  given.inputs.push_back({path("k.cu")});
  const std::string package =
      spec::write_package(spec::resolve(given, {path("usr/include")}).package->spec());
  EXPECT_EQ(kernel_from(runtime(), Spec().package({package.data(), package.size()})),
            "compiled packed");
}

TEST_F(FakeGpu, WhatWouldReadAFileBehindTheKeyIsRefused) {
  const auto refuses = [&](const Spec& spec, const char* phrase) {
    return throws([&] { kernel_from(runtime(), spec); }, ANYSM_ERROR_INVALID_ARGUMENT, {phrase});
  };
  const Spec plain = Spec().source(kEmptyKernel);
  EXPECT_TRUE(refuses(Spec(plain).option("-Xcudafe=--preinclude=h.h"), "--preinclude"));
  EXPECT_TRUE(refuses(Spec(plain).option("-Xcudafe").option("--sys_include=/x"), "--sys_include"));
  EXPECT_TRUE(refuses(Spec(plain).option("-Xptxas=--options-file=opts"), "--options-file"));
  EXPECT_TRUE(refuses(Spec().ptx(kEmptyPtx).option("-Xptxas=-O2,-optf,opts"), "-optf"));
  const std::string trigraph = "// ?\?= is fine here\n?\?=include \"h.h\"\n";
  EXPECT_TRUE(refuses(Spec().source(trigraph + kEmptyKernel).option("-std=c++14"), "source.cu:2"));
  EXPECT_EQ(kernel_from(runtime(),
                        Spec(plain).option("-Xcudafe=--diag_suppress=177").option("-Xptxas=-O2")),
            "compiled k");
}

TEST_F(FakeGpu, PreIncludesAndIncludeFoldersApplyToAPackage) {
  write("own/config.h", "#define FIRST own\n");
  spec::Spec given;
  given.inputs.push_back(
      {write("own/k.cu",
             "#include \"config.h\"\n#include <late.h>\n"
             "#define JOIN(a, b, c) a##_##b##_##c\n#define ALL(...) JOIN(__VA_ARGS__)\n"
             "extern \"C\" __global__ void ALL(FIRST, SECOND, THIRD)() {}\n")});
  const std::string package = spec::write_package(spec::resolve(given).package->spec());
  const Spec added = Spec()
                         .package({package.data(), package.size()})
                         .option("--pre-include=" + write("config.h", "#define SECOND pre\n"))
                         .include_dir(path("more"));
  write("more/late.h", "#define THIRD late\n");
  EXPECT_EQ(kernel_from(runtime(), added), "compiled own_pre_late");
  write("config.h", "#define SECOND edited\n");
  EXPECT_EQ(kernel_from(runtime(), added), "compiled own_edited_late");
  std::filesystem::remove(path("config.h"));
  EXPECT_TRUE(throws([&] { kernel_from(runtime(), added); }, ANYSM_ERROR_COMPILE, {"config.h"}));
}

TEST_F(FakeGpu, SystemIncludeFoldersComeLast) {
  write("system/h.h", "#define NAME from_system\n");
  write("own/h.h", "#define NAME from_own\n");
  const Spec spec = Spec()
                        .source(std::string("#include <h.h>\n") + kNamedKernel)
                        .option("-isystem")
                        .option(path("system"))
                        .include_dir(path("own"));
  EXPECT_EQ(kernel_from(runtime(), spec), "compiled from_own");
}

TEST_F(FakeGpu, OptionThatCannotActIsNamed) {
  route_of(runtime(), Spec().ptx(kEmptyPtx).option("--use_fast_math").option("--maxrregcount=32"));
  EXPECT_THAT(warnings(), testing::ElementsAre(testing::EndsWith("no effect: --use_fast_math")));
}

TEST_F(FakeGpu, TheDriverGetsOptionsOfPtxasAlsoFromTheCache) {
  const Spec spec = Spec().ptx(kEmptyPtx).option("-Xptxas=-dlcm=cg").option("--fmad=false");
  for (const uint64_t hits : {0, 1}) {
    const Runtime jit = runtime({{"ANYSM_TOOLKITS", "none"}});
    jit.load(spec).kernel<>("k");
    EXPECT_EQ(jit.counters().hits, hits);
    EXPECT_EQ(fake::loads().back().options, "-dlcm=cg --fmad=false");
  }
  EXPECT_THAT(warnings(), testing::IsEmpty());
}

// A toolkit with a few small headers, as pip installs and upgrades them apart from NVRTC.
class ToolkitHeaders : public FakeGpu {
 protected:
  ToolkitHeaders() {
    write("kit/include/cuda_runtime_api.h", "#define CUDART_VERSION 13000\n");
    write("kit/include/cuda_fp8.h", "#include \"cuda_fp8.hpp\"\n");
    write("kit/include/cuda_fp8.hpp", "#define NAME old_header\n");
    settings_["ANYSM_TOOLKITS"] = copy_nvrtc("kit");
  }
  std::string kernel_after(const std::string& lines) {
    return kernel_from(runtime(settings_), Spec().source(lines + kNamedKernel));
  }

  SettingMap settings_;
};

TEST_F(ToolkitHeaders, AnUpgradeOfOneThatIsReachedIsNoticed) {
  const std::string source = "#include <cuda_fp8.h>\n";
  EXPECT_EQ(kernel_after(source), "compiled old_header");
  write("kit/include/cuda_fp4.h", "// not reached\n");
  write("kit/include/cuda_fp8.hpp", "#define NAME old_header\n");  // installed again
  EXPECT_EQ(kernel_after(source), "cached old_header");
  write("kit/include/cuda_fp8.hpp", "#define NAME new_header\n");
  EXPECT_EQ(kernel_after(source), "compiled new_header");
  EXPECT_EQ(kernel_after(source), "cached new_header");
}

TEST_F(ToolkitHeaders, AnEditInPlaceAmongHundredsIsNoticed) {
  std::string all;
  for (int n = 0; n < 300; ++n) {
    write(base::format("kit/include/cccl/cuda/std/{}.h", n), "");
    all += base::format("#include <cuda/std/{}.h>\n", n);
  }
  write("kit/include/cccl/cuda/all", all + "#ifndef NAME\n#define NAME as_installed\n#endif\n");
  EXPECT_EQ(kernel_after("#include <cuda/all>\n"), "compiled as_installed");
  EXPECT_EQ(kernel_after("#include <cuda/all>\n"), "cached as_installed");
  std::ofstream(path("kit/include/cccl/cuda/std/99.h")) << "#define NAME edited\n";
  EXPECT_EQ(kernel_after("#include <cuda/all>\n"), "compiled edited");
}

TEST_F(ToolkitHeaders, OneThatHasSinceBeenInstalledIsNoticed) {
  const std::string source =
      "#if __has_include(<cuda/version>)\n#define NAME with\n#else\n#define NAME without\n#endif\n";
  EXPECT_EQ(kernel_after(source), "compiled without");
  EXPECT_EQ(kernel_after(source), "cached without");
  write("kit/include/cccl/cuda/version", "\n");  // in a folder that is new too
  EXPECT_EQ(kernel_after(source), "compiled with");
}

TEST_F(ToolkitHeaders, AWarmedEntryServesOtherHeadersUntilItIsWarmedAgain) {
  const Spec spec = Spec().source(std::string("#include <cuda_fp8.h>\n") + kNamedKernel);
  runtime(settings_).warm(spec, {"86"});
  write("kit/include/cuda_fp8.hpp", "#define NAME new_header\n");
  EXPECT_EQ(kernel_from(runtime(settings_), spec), "cached old_header");
  runtime(settings_).warm(spec, {"86"});
  EXPECT_EQ(kernel_from(runtime(settings_), spec), "cached new_header");
}

}  // namespace
}  // namespace anysm::test
