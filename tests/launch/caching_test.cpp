#include <unistd.h>

#include <deque>
#include <thread>

#include "cache/entry.hpp"
#include "launch/fixture.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string origin_of(const Runtime& jit, const Spec& spec, const char* kernel = "k") {
  return jit.load(spec).untyped_kernel(kernel).report().origin;
}

TEST_F(FakeGpu, HitStartsNoCompilerAndAMissLoadsNoneIntoTheHost) {
  isolated([&] {
    for (const std::string origin : {"compiled", "cache"}) {
      const Runtime jit = runtime();
      EXPECT_EQ(origin_of(jit, Spec().source(kEmptyKernel)), origin);
      EXPECT_EQ(children_of(getpid()).size(), origin == "compiled" ? 1 : 0);
    }
    EXPECT_THAT(base::read_file("/proc/self/maps"), testing::Not(HasSubstr("libnv")));
  });
}

TEST_F(FakeGpu, EachInputOfTheKeyCausesAMissThatNamesIt) {
  write("a/k.cu", "#include \"outer.h\"\ntemplate <int> __global__ void t() {}\n" +
                      std::string(kEmptyKernel));
  write("a/outer.h", "#include <inner.h>\n");
  write("a/late/inner.h", "// 1\n");
  const auto spec_in = [&](const std::string& folder) {
    Spec spec;
    spec.file(path(folder + "/k.cu"))
        .include_dir(path(folder + "/early"))
        .include_dir(path(folder + "/late"));
    return spec;
  };
  const auto miss_of = [&](const Spec& spec, const SettingMap& settings = {}) {
    const auto kernel = runtime(settings).load(spec).kernel<>("k");
    EXPECT_STREQ(kernel.report().origin, "compiled");
    EXPECT_EQ(origin_of(runtime(settings), spec), "cache");
    return std::string(kernel.report().miss);
  };
  EXPECT_EQ(miss_of(spec_in("a")), "");
  write("a/late/inner.h", "// 2\n");
  EXPECT_THAT(miss_of(spec_in("a")), HasSubstr("inner.h"));
  write("a/early/inner.h", "// 3\n");
  EXPECT_THAT(miss_of(spec_in("a")), HasSubstr("inner.h"));
  EXPECT_THAT(miss_of(spec_in("a").define("N=1")), HasSubstr("options"));
  EXPECT_THAT(miss_of(spec_in("a").option("--use_fast_math")), HasSubstr("options"));
  EXPECT_THAT(miss_of(spec_in("a").instantiate("t<1>")), HasSubstr("t<1>"));
  EXPECT_THAT(miss_of(spec_in("a").flags(ANYSM_ASSUME_SAFE)), HasSubstr("flags"));
  EXPECT_THAT(miss_of(spec_in("a"), {{"ANYSM_MAX_ARCH", "sm_80"}}), HasSubstr("sm_80"));
  EXPECT_THAT(miss_of(spec_in("a"), {{"ANYSM_TOOLKITS", toolkit_root(12)}}),
              HasSubstr("compiler changed"));

  std::filesystem::rename(path("a"), path("b"));
  std::filesystem::rename(path("cache"), path("moved"));
  std::filesystem::create_directory_symlink(toolkit_root(13), path("toolkit"));
  EXPECT_EQ(
      origin_of(runtime({{"ANYSM_CACHE_DIR", path("moved")}, {"ANYSM_TOOLKITS", path("toolkit")}}),
                spec_in("b")),
      "cache");
}

TEST_F(FakeGpu, EntryServesItsOwnCompilerOrAMachineWithNone) {
  const auto compiler_with = [&](const std::string& toolkits) {
    const auto kernel = sum_squares(runtime({{"ANYSM_TOOLKITS", toolkits}}));
    return std::string(kernel.report().origin) + " " + kernel.report().compiler;
  };
  EXPECT_EQ(compiler_with(toolkit_root(12)), "compiled ptxas 12.9");
  EXPECT_EQ(compiler_with("none"), "cache ptxas 12.9");
  EXPECT_EQ(compiler_with(toolkit_root(12) + ":" + toolkit_root(13)), "compiled ptxas 13.0");
  EXPECT_EQ(compiler_with(toolkit_root(12)), "cache ptxas 12.9");
}

TEST_F(FakeGpu, TwoBuildsOfOneCompilerKeepTheirOwnEntries) {
  const auto install = [&](const std::string& root, const std::string& comment) {
    write(root + "/bin/ptxas",
          "#!/bin/sh\n# " + comment + "\nexec '" + toolkit_root(13) + "/bin/ptxas' \"$@\"\n");
    std::filesystem::permissions(path(root + "/bin/ptxas"), std::filesystem::perms::owner_all);
  };
  const auto origin_with = [&](const char* root) {
    return std::string(sum_squares(runtime({{"ANYSM_TOOLKITS", path(root)}})).report().origin);
  };
  install("one", "first");
  install("two", "second");
  EXPECT_THAT(
      (std::vector{origin_with("one"), origin_with("two"), origin_with("one"), origin_with("two")}),
      ElementsAre("compiled", "compiled", "cache", "cache"));
  install("one", "updated in place");
  EXPECT_EQ(origin_with("one"), "compiled");
}

TEST_F(FakeGpu, NewerToolkitHeadersBesideTheSameNvrtcCauseAMiss) {
  const std::string wheels = toolkit_root(12) + "/nvidia/";
  base::make_folders(path("site/nvidia/cuda_nvrtc/lib"));
  for (const char* file : {"cuda_nvrtc/lib/libnvrtc.so.12",
                           "cuda_nvrtc/lib/libnvrtc-builtins.so.12.9", "cuda_runtime"}) {
    std::filesystem::copy(wheels + file, path("site/nvidia/") + file,
                          std::filesystem::copy_options::recursive);
  }
  write("site/nvidia/cuda_cccl/include/cub/util_arch.cuh", "");
  const auto origins_with = [&](const char* version) {
    write("site/nvidia/cuda_cccl/include/cub/version.cuh", version);
    const Runtime jit = runtime({{"ANYSM_TOOLKITS", path("site")}});
    const std::string with_header = std::string("#include <cub/util_arch.cuh>\n") + kEmptyKernel;
    return std::pair(origin_of(jit, Spec().source(with_header)),
                     origin_of(jit, Spec().source(kEmptyKernel)));
  };
  EXPECT_THAT(origins_with("#define CUB_VERSION 200700"), testing::Pair("compiled", "compiled"));
  EXPECT_THAT(origins_with("#define CUB_VERSION 200700"), testing::Pair("cache", "cache"));
  EXPECT_THAT(origins_with("#define CUB_VERSION 200802"), testing::Pair("compiled", "cache"));
}

TEST_F(FakeGpu, DamagedEntriesAreRebuilt) {
  sum_squares(runtime());
  const std::string file = cache_entries().at(0);
  const std::string good = base::read_file(file);
  cache::Entry unreadable = cache::decode_entry(good);
  unreadable.payload.resize(40);
  cache::Entry refused = cache::decode_entry(good);  // sound as an entry, but not as a cubin
  refused.payload[refused.payload.find("\177ELF") + 1] = 'X';
  for (const std::string& bad :
       {good.substr(0, 100), cache::encode_entry(unreadable), cache::encode_entry(refused)}) {
    base::write_file(file, bad);
    const auto kernel = sum_squares(runtime());
    kernel.launch(cover(1), nullptr, nullptr, 1);
    EXPECT_STREQ(kernel.report().origin, "compiled");
    EXPECT_EQ(base::read_file(file), good);
  }
}

TEST_F(FakeGpu, UnusableCacheWarnsOnceAndKernelsRun) {
  const Runtime jit = runtime({{"ANYSM_CACHE_DIR", write("file", "") + "/cache"}});
  sum_squares(jit).launch(cover(1), nullptr, nullptr, 1);
  jit.load_file(case_path("counters.ptx")).kernel<int>("bump").launch(cover(1), 1);
  EXPECT_EQ(fake::launches().size(), 2);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("ANYSM_CACHE_DIR")));
}

TEST_F(FakeGpu, CacheOnlyNeverCompiles) {
  const Runtime strict = runtime({{"ANYSM_CACHE_ONLY", "1"}});
  EXPECT_TRUE(
      throws([&] { sum_squares(strict); }, ANYSM_ERROR_NOT_CACHED, {"sm_90", "anysm warm"}));
  sum_squares(runtime());
  sum_squares(strict);
  const Counters counted = strict.counters();
  EXPECT_THAT((std::vector{counted.hits, counted.misses, counted.compiles}), ElementsAre(1, 1, 0));
}

TEST_F(FakeGpu, ThreadsCompileEachKeyOnce) {
  for (const char* folder : {"cache", "none"}) {
    const Runtime jit =
        runtime({{"ANYSM_CACHE_DIR", folder == std::string("none") ? folder : path(folder)}});
    const Module module = jit.load_file(case_path("counters.ptx"));
    std::vector<std::thread> threads;
    threads.reserve(16);
    for (int i = 0; i < 16; ++i)
      threads.emplace_back([&, i] { module.untyped_kernel(i % 2 == 0 ? "fill" : "peek"); });
    for (std::thread& thread : threads) thread.join();
  }
  EXPECT_EQ(count_notes("assembling"), 4);
}

TEST_F(FakeGpu, SixtyFourProcessesCompileOnce) {
  isolated([&] {
    std::deque<Child> children;
    for (int i = 0; i < 64; ++i) {
      children.emplace_back([&] {
        const Runtime jit = runtime();
        sum_squares(jit).launch(cover(1), nullptr, nullptr, 1);
        return static_cast<int>(jit.counters().compiles);
      });
    }
    int compiles = 0;
    for (Child& child : children) compiles += std::abs(child.wait());
    EXPECT_EQ(compiles, 1);
  });
}

TEST_F(FakeGpu, FileEditedAfterLoadIsNotStoredUnderTheOldKey) {
  const std::string file =
      write("k.cu", "#include \"name.h\"\nextern \"C\" __global__ void NAME() {}");
  write("name.h", "#define NAME before\n");
  const Module module = runtime().load_file(file);
  write("name.h", "#define NAME after\n");
  module.kernel<>("before");
  EXPECT_EQ(origin_of(runtime(), Spec().file(file), "after"), "compiled");
  write("name.h", "#define NAME before\n");
  EXPECT_EQ(origin_of(runtime(), Spec().file(file), "before"), "cache");
}

TEST_F(FakeGpu, OnlyTheKernelAskedForIsBuiltUntilAllArePreloaded) {
  runtime().load_file(case_path("counters.ptx")).untyped_kernel("peek");
  EXPECT_THAT(fake::loads().back().kernels, testing::UnorderedElementsAre("bump", "peek"));
  const Module all = runtime().load_file(case_path("counters.ptx"));
  all.preload();
  all.wait();
  EXPECT_TRUE(all.ready());
  const Module later = runtime({{"ANYSM_CACHE_ONLY", "1"}}).load_file(case_path("counters.ptx"));
  EXPECT_STREQ(later.untyped_kernel("fill").report().origin, "cache");
  EXPECT_EQ(later.global("spare").size, 4);
}

}  // namespace
}  // namespace anysm::test
