#include <algorithm>
#include <filesystem>

#include "gpu/device.hpp"
#include "support/prebuilt.hpp"

namespace anysm::test {
namespace {

TEST_F(Gpu, KernelsThatShareStateSeeEachOthersWrites) {
  for (const std::string& toolkits : {std::string("none"), toolkit_root(13)}) {
    for (const bool preloaded : {false, true}) {
      const Module module = runtime({{"ANYSM_TOOLKITS", toolkits}, {"ANYSM_CACHE_DIR", "none"}})
                                .load_file(case_path("counters.ptx"));
      module.kernel<int>("bump").launch(grid(1, 4), 10);
      if (preloaded) module.preload();  // loads a second copy, which must not take over
      module.wait();
      const auto peek = module.kernel<int*>("peek");
      EXPECT_EQ(answer_of(peek), 45);
      const int written = 1234;
      cu("cuMemcpyHtoD_v2", module.global("counter").address, &written, sizeof written);
      EXPECT_EQ(answer_of(peek), 1234);
      int spare = 0;
      cu("cuMemcpyDtoH_v2", &spare, module.global("spare").address, module.global("spare").size);
      EXPECT_EQ(spare, 77);
    }
  }
}

TEST_F(Gpu, ListedInstantiationsShareAConstant) {
  const Module module =
      runtime().load(Spec()
                         .source("namespace app { __constant__ int scale; template <int N> "
                                 "__global__ void times(int* out) { *out = N * scale; } }")
                         .instantiate("app::times<2>")
                         .instantiate("app::times<3>"));
  const int seven = 7;
  cu("cuMemcpyHtoD_v2", module.global("app::scale").address, &seven, sizeof seven);
  EXPECT_EQ(answer_of(module.kernel<int*>("app::times<2>")), 14);
  EXPECT_EQ(answer_of(module.kernel<int*>("app::times< 3 >")), 21);
}

TEST_F(Gpu, SelfContainedPtxIsAsGoodAsFromTheDriver) {
  const std::string ptx = ptx_of(base::read_file(case_path("subroutines.cu")));
  cuda::Module plain = nullptr;
  cuda::Function function = nullptr;
  int registers = 0;
  int max_threads = 0;
  cu("cuModuleLoadData", &plain, ptx.c_str());
  cu("cuModuleGetFunction", &function, plain, "apply");
  cu("cuFuncGetAttribute", &registers, int{cuda::kRegisterCount}, function);
  cu("cuFuncGetAttribute", &max_threads, int{cuda::kMaxThreadsPerBlock}, function);
  base::make_folders(path("linker"));
  for (const cuda::Tool& tool : toolchains_of({13}).tools) {
    if (tool.kind == cuda::ToolKind::nvjitlink)
      std::filesystem::create_symlink(tool.path, path("linker/" + base::file_name(tool.path)));
  }
  for (const std::string& toolkits : {std::string("none"), path("linker"), toolkit_root(13)}) {
    const Report report = runtime({{"ANYSM_TOOLKITS", toolkits}, {"ANYSM_CACHE_DIR", "none"}})
                              .load_ptx(ptx)
                              .kernel<double*>("apply")
                              .report();
    EXPECT_EQ(report.registers, registers) << toolkits;
    EXPECT_EQ(report.max_block_size, max_threads) << toolkits;
  }
}

TEST_F(Gpu, BinariesAndPackagesRunWithNoToolkit) {
  const Runtime jit = runtime({{"ANYSM_TOOLKITS", "none"}});
  const std::string package =
      package_of("template <int N> __global__ void give(int* out) { *out = N; }", {"give<6*7>"});
  EXPECT_EQ(answer_of(jit.load({package.data(), package.size()}).kernel<int*>("give<6 * 7>")), 42);
  const std::string cubin = cubin_of(answer_source("8"), sm());
  EXPECT_EQ(answer_of(jit.load(Spec().binary(cubin.data(), cubin.size())).kernel<int*>("answer")),
            8);
  const Buffer<float> x({3, 0});
  jit.load_file(source_path("tests/formats/lz4.fatbin"))
      .kernel<float*, float*, int>("sum_squares")
      .launch(cover(1), x.data(), x.data() + 1, 1);
  EXPECT_EQ(x.read()[1], 9);
}

TEST_F(Gpu, CubReducesABlockAtEachInstantiation) {
  const Module module = runtime().load_source(R"(#include <cub/block/block_reduce.cuh>
      template <int N> __global__ void total(int* out) {
        __shared__ typename cub::BlockReduce<int, N>::TempStorage storage;
        const int sum = cub::BlockReduce<int, N>(storage).Sum(threadIdx.x);
        if (threadIdx.x == 0) *out = sum;
      })");
  for (const int threads : {64, 128, 256}) {  // later ones use a precompiled header
    const Buffer<int> out({0});
    module.kernel<int*>("total<" + std::to_string(threads) + ">")
        .launch(grid(1, threads), out.data());
    EXPECT_EQ(out.read()[0], threads * (threads - 1) / 2);
  }
}

TEST_F(Gpu, SpecializesLaterWithoutStopping) {
  const std::string package = package_of(answer_source("__CUDA_ARCH__"));
  const Module module = runtime().load(
      Spec().package({package.data(), package.size()}).flags(ANYSM_SPECIALIZE_LATER));
  const auto kernel = module.kernel<int*>("answer");
  const int arch = kernel.report().sm * 10;
  // The package's PTX, which runs meanwhile, has the same branch as the source.
  EXPECT_EQ(answer_of(kernel), arch);
  while (!module.ready()) EXPECT_EQ(answer_of(kernel), arch);
  module.wait();
  EXPECT_EQ(answer_of(kernel), arch);
  EXPECT_EQ(std::string(kernel.report().input), "source");
}

TEST_F(Gpu, ReloadRunsAnEditAndSurvivesABrokenOne) {
  write("value.h", "#define VALUE 1\n");
  const Module module =
      runtime().load_file(write("answer.cu", "#include \"value.h\"\n" + answer_source("VALUE")));
  const auto kernel = module.kernel<int*>("answer");
  EXPECT_EQ(answer_of(kernel), 1);
  write("value.h", "#define VALUE oops\n");
  EXPECT_TRUE(throws([&] { module.reload(); }, ANYSM_ERROR_COMPILE, {"oops"}));
  EXPECT_EQ(answer_of(kernel), 1);
  write("value.h", "#define VALUE 2\n");
  EXPECT_TRUE(module.reload());
  EXPECT_EQ(answer_of(kernel), 2);
}

TEST_F(Gpu, LineInformationSurvivesEveryRoute) {
  for (const char* ceiling : {"", "sm_61"}) {
    const std::string cache = path(std::string("lines") + ceiling);
    const Runtime jit = runtime({{"ANYSM_MAX_ARCH", ceiling}, {"ANYSM_CACHE_DIR", cache}});
    EXPECT_EQ(answer_of(jit.load(Spec().source(answer_source("3"), "lines.cu").option("-lineinfo"))
                            .kernel<int*>("answer")),
              3);
    std::string stored;
    for (const auto& file : std::filesystem::recursive_directory_iterator(cache)) {
      if (file.is_regular_file()) stored += base::read_file(file.path());
    }
    EXPECT_NE(stored.find(".debug_line"), std::string::npos) << ceiling;
  }
}

}  // namespace
}  // namespace anysm::test
