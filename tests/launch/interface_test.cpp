#include "launch/fixture.hpp"

#include "support/prebuilt.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(FakeGpu, NothingHappensBeforeALookUp) {
  const int calls = fake::calls();
  const Module module = runtime().load_source("not even C++");
  EXPECT_EQ(fake::calls(), calls);
  EXPECT_FALSE(base::file_info(path("cache")));
  EXPECT_TRUE(throws([&] { module.untyped_kernel("k"); }, ANYSM_ERROR_COMPILE,
                     {"source.cu(1)", "Fake H100 (sm_90", "NVRTC 13", "fix:"}));
}

TEST_F(FakeGpu, LaunchPassesShapeStreamAndArguments) {
  CUstream_st* stream = fake::create_stream(context_);
  const auto kernel = sum_squares(runtime());
  kernel.launch(cover(1000).on(stream), nullptr, nullptr, 0x01020304);
  kernel.launch(cover(0), nullptr, nullptr, 0);
  kernel.launch(cover(33, 9), nullptr, nullptr, 0);
  kernel.launch(grid({2, 3, 4}, {5, 6}).shared_bytes(60000).cooperative(), nullptr, nullptr, 0);
  const std::vector<fake::Launch> seen = fake::launches();
  ASSERT_EQ(seen.size(), 3);
  EXPECT_THAT(seen[0].grid, ElementsAre(4, 1, 1));
  EXPECT_EQ(seen[0].stream, stream);
  EXPECT_EQ(seen[0].arguments[2], "\4\3\2\1");
  EXPECT_THAT(seen[1].grid, ElementsAre(2, 2, 1));
  EXPECT_THAT(seen[2].block, ElementsAre(5, 6, 1));
  EXPECT_TRUE(seen[2].cooperative);
  EXPECT_EQ(seen[2].shared_bytes, 60000);
}

TEST_F(FakeGpu, ImpossibleShapesAreExplained) {
  const auto kernel = sum_squares(runtime());
  const auto launching = [&](const Launch& shape) {
    return [&kernel, shape] { kernel.launch(shape, nullptr, nullptr, 0); };
  };
  EXPECT_TRUE(throws(launching(grid(0, 1)), ANYSM_ERROR_LAUNCH, {"sum_squares", "0 x 1 x 1"}));
  EXPECT_TRUE(throws(launching(cover(UINT64_MAX)), ANYSM_ERROR_LAUNCH, {"along x"}));
  EXPECT_TRUE(throws(launching(grid({1, 65536}, 1)), ANYSM_ERROR_LAUNCH, {"along y", "65535"}));
  EXPECT_THAT(fake::launches(), ElementsAre());
}

TEST_F(FakeGpu, SignatureErrorsNameTheParameter) {
  const Module ptx = runtime().load_file(case_path("sum_squares_sm61.ptx"));
  EXPECT_TRUE(throws([&] { ptx.kernel<float*, float*>("sum_squares"); }, ANYSM_ERROR_SIGNATURE,
                     {"takes 3", "'n'"}));
  EXPECT_TRUE(throws([&] { ptx.kernel<float*, float*, size_t>("sum_squares"); },
                     ANYSM_ERROR_SIGNATURE, {"parameter 3 of 3 ('n') has 4 bytes"}));
  EXPECT_TRUE(throws([&] { ptx.kernel<float*, std::array<int, 2>, int>("sum_squares"); },
                     ANYSM_ERROR_SIGNATURE, {"'total'", "aligned to 8"}));

  struct alignas(16) Float4 {
    float x, y, z, w;
  };
  const Module source = runtime().load_source("__global__ void paint(int* out, float4 colour) {}");
  source.kernel<int*, Float4>("paint");
  EXPECT_TRUE(throws([&] { source.kernel<int*, std::array<float, 4>>("paint"); },
                     ANYSM_ERROR_SIGNATURE,
                     {"parameter 2 of 2", "aligned to 4", "paint(int*, float4)"}));
}

TEST_F(FakeGpu, UnknownNamesListTheKnownOnes) {
  const Module module = runtime().load_file(case_path("counters.ptx"));
  EXPECT_TRUE(throws([&] { module.untyped_kernel("peak"); }, ANYSM_ERROR_NOT_FOUND,
                     {"'peak'", "peek, bump, fill"}));
  EXPECT_TRUE(throws([&] { module.global("count"); }, ANYSM_ERROR_NOT_FOUND, {"counter, spare"}));
  const Module overloaded =
      runtime().load_source("__global__ void f(int) {} __global__ void f(float) {}");
  EXPECT_TRUE(
      throws([&] { overloaded.untyped_kernel("f"); }, ANYSM_ERROR_NOT_FOUND, {"_Z1fi is f(int)"}));
  overloaded.kernel<float>("_Z1ff");
}

TEST_F(FakeGpu, DefinesOptionsAndHeadersReachTheCompiler) {
  write("include/disk.h", "#define FROM_DISK 2\n");
  Spec spec;
  spec.source(
          "#include <disk.h>\n#include \"memory.h\"\nstatic_assert(A + FROM_DISK + FROM_MEMORY + B "
          "== 10 && __cplusplus > 201703);\n" +
          std::string(kEmptyKernel))
      .define("A=1")
      .include_dir(path("include"))
      .header("memory.h", "#define FROM_MEMORY 3")
      .option("-D")
      .option("B=4")
      .option("-std=c++20");
  EXPECT_STREQ(runtime().load(spec).kernel<>("k").report().input, "source");
  EXPECT_TRUE(throws([&] { runtime().load(Spec().source(kEmptyKernel).option("-arch=sm_80")); },
                     ANYSM_ERROR_INVALID_ARGUMENT, {"-arch"}));
  EXPECT_TRUE(throws(
      [&] { runtime().load(Spec().source(kEmptyKernel).option("--frobnicate")).kernel<>("k"); },
      ANYSM_ERROR_INVALID_ARGUMENT, {"frobnicate"}));
}

TEST_F(FakeGpu, CopyOfASpecIsItsOwn) {
  const auto common = Spec().source("extern \"C\" __global__ void NAME() {}");
  Spec first = common;
  Spec second;
  second = first;
  first.define("NAME=a");
  second.define("NAME=b");
  const Runtime jit = runtime();
  jit.load(first).kernel<>("a").launch(cover(1));
  jit.load(second).kernel<>("b").launch(cover(1));
  jit.load(common).kernel<>("NAME").launch(cover(1));
  EXPECT_EQ(fake::launches().size(), 3);
}

TEST_F(FakeGpu, UnlistedInstantiationMayNotSplitState) {
  const char* source =
      "__device__ int total; template <int N> __global__ void add() { total += N; } __global__ "
      "void clear() { total = 0; }";
  const Module module = runtime().load_source(source);
  module.kernel<>("add<1>");
  module.kernel<>("clear");
  EXPECT_EQ(module.global("total").size, 4);
  EXPECT_EQ(fake::loads().size(), 1);
  EXPECT_TRUE(throws([&] { module.kernel<>("add<2>"); }, ANYSM_ERROR_SPLIT_STATE,
                     {"'total'", "instantiate"}));
}

TEST_F(FakeGpu, ConstantsAreNotState) {
  for (const char* ceiling : {"", "sm_61"}) {
    const Module module =
        runtime({{"ANYSM_MAX_ARCH", ceiling}})
            .load_source(
                "#include <type_traits>\nconstexpr int kStep = 4; __device__ int idle; template "
                "<int N> __global__ void put(int* x) { *x = N * kStep; }");
    module.kernel<int*>("put<1>");
    module.kernel<int*>("put<2>");
    EXPECT_EQ(module.global("idle").size, 4);
  }
}

TEST_F(FakeGpu, BadInputsAreNamed) {
  const Runtime jit = runtime();
  const auto loading = [&](const std::string& file) {
    return [&jit, file] { jit.load_file(file).untyped_kernel("k"); };
  };
  EXPECT_TRUE(throws(loading(path("absent.cu")), ANYSM_ERROR_IO, {"absent.cu"}));
  EXPECT_TRUE(
      throws(loading(write("empty.ptx", "")), ANYSM_ERROR_BAD_INPUT, {"empty.ptx", "empty"}));
  EXPECT_TRUE(throws(loading(write("text.cubin", "hello")), ANYSM_ERROR_BAD_INPUT, {"text.cubin"}));
  EXPECT_TRUE(
      throws(loading(write("source.PTX", kEmptyKernel)), ANYSM_ERROR_BAD_PTX, {"source.PTX"}));
  EXPECT_TRUE(
      throws(loading(write("cut.ptx", base::read_file(case_path("counters.ptx")).substr(0, 330))),
             ANYSM_ERROR_BAD_PTX, {"cut.ptx"}));
  EXPECT_TRUE(throws([&] { jit.load(Spec()); }, ANYSM_ERROR_INVALID_ARGUMENT, {"no input"}));
  EXPECT_TRUE(throws(
      [&] {
        runtime({{"ANYSM_CASH_DIR", "x"}});
      },
      ANYSM_ERROR_INVALID_ARGUMENT, {"ANYSM_CASH_DIR"}));
  EXPECT_TRUE(throws(
      [&] {
        runtime({{"ANYSM_MAX_ARCH", "pascal"}});
      },
      ANYSM_ERROR_INVALID_ARGUMENT, {"pascal"}));
}

TEST(CInterface, ChecksPointersAndStructSizes) {
  EXPECT_EQ(anysm_spec_add_file(nullptr, "x"), ANYSM_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(anysm_last_error(), HasSubstr("`spec` is null"));
  EXPECT_STREQ(anysm_status_name(ANYSM_ERROR_NO_GPU), "no_gpu");

  struct {
    anysm_runtime_options known;
    uint64_t newer;
  } options{};
  anysm_runtime* runtime = nullptr;
  EXPECT_EQ(anysm_runtime_create(&options.known, &runtime), ANYSM_ERROR_INVALID_ARGUMENT);
  options.known.size = sizeof options;
  options.newer = 1;
  EXPECT_EQ(anysm_runtime_create(&options.known, &runtime), ANYSM_ERROR_INVALID_ARGUMENT);
  options.newer = 0;
  ASSERT_EQ(anysm_runtime_create(&options.known, &runtime), ANYSM_OK);
  anysm_module* module = nullptr;
  EXPECT_EQ(anysm_module_load_package(runtime, {}, &module), ANYSM_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(anysm_module_load_package(runtime, {"text", 4}, &module), ANYSM_ERROR_BAD_INPUT);
  EXPECT_EQ(module, nullptr);
  anysm_runtime_destroy(runtime);
}

// These numbers are the ABI. Fields may be added at the end; none may move.
TEST(CInterface, LayoutIsFrozen) {
  using Options = anysm_runtime_options;
  EXPECT_THAT((std::vector{offsetof(Options, settings), offsetof(Options, setting_count),
                           offsetof(Options, log), offsetof(Options, log_user),
                           offsetof(Options, log_release), sizeof(Options)}),
              ElementsAre(8, 16, 24, 32, 40, 48));
  EXPECT_THAT((std::vector{offsetof(Counters, hits), offsetof(Counters, misses),
                           offsetof(Counters, compiles), sizeof(Counters)}),
              ElementsAre(8, 16, 24, 32));
  using Shape = anysm_launch;
  EXPECT_THAT((std::vector{offsetof(Shape, extent), offsetof(Shape, block),
                           offsetof(Shape, cluster), offsetof(Shape, shared_bytes),
                           offsetof(Shape, flags), offsetof(Shape, stream), sizeof(Shape)}),
              ElementsAre(8, 32, 44, 56, 60, 64, 72));
  EXPECT_THAT(
      (std::vector{offsetof(Report, origin), offsetof(Report, verdict), offsetof(Report, variant),
                   offsetof(Report, input), offsetof(Report, compiler), offsetof(Report, rules),
                   offsetof(Report, miss), offsetof(Report, sm), offsetof(Report, cuda_arch),
                   offsetof(Report, registers), offsetof(Report, max_block_size),
                   offsetof(Report, static_shared_bytes), offsetof(Report, local_bytes),
                   offsetof(Report, spill_bytes), offsetof(Report, cache_seconds),
                   offsetof(Report, compile_seconds), offsetof(Report, assemble_seconds),
                   offsetof(Report, load_seconds), sizeof(Report)}),
      ElementsAre(8, 16, 24, 32, 40, 48, 56, 64, 68, 72, 76, 80, 84, 88, 96, 104, 112, 120, 128));
  EXPECT_THAT((std::vector{offsetof(anysm_setting, value), sizeof(anysm_setting),
                           offsetof(anysm_package, size), sizeof(anysm_package),
                           offsetof(anysm_parameter, alignment), sizeof(anysm_parameter)}),
              ElementsAre(8, 16, 8, 16, 8, 16));
  EXPECT_THAT(
      (std::vector<int>{ANYSM_INPUT_SOURCE, ANYSM_INPUT_PTX, ANYSM_INPUT_BINARY, ANYSM_NO_LOWERING,
                        ANYSM_ASSUME_SAFE, ANYSM_LINK_TIME_OPTIMIZATION, ANYSM_SPECIALIZE_LATER,
                        ANYSM_LAUNCH_COVER, ANYSM_LAUNCH_COOPERATIVE, ANYSM_LOG_DEBUG,
                        ANYSM_LOG_INFO, ANYSM_LOG_WARNING, ANYSM_LOG_ERROR, ANYSM_LOG_OFF}),
      ElementsAre(1, 2, 3, 1, 2, 4, 8, 1, 2, 1, 2, 3, 4, 5));
}

// The manual's table has each code's number, so this freezes them too.
TEST(CInterface, ManualListsEveryStatus) {
  const std::string manual = base::read_file(source_path("docs/errors.md"));
  int count = 0;
  for (int code = 1; code < 64; ++code) {
    const std::string name = anysm_status_name(static_cast<anysm_status>(code));
    if (name == "unknown") continue;
    EXPECT_THAT(manual, HasSubstr("| " + std::to_string(code) + " | `" + name + "` |"));
    ++count;
  }
  EXPECT_EQ(count, 31);
}

namespace types {
struct Ray;
enum class Mode { once };
}  // namespace types

TEST_F(FakeGpu, ArgumentsAreCheckedByTheirTypes) {
  const std::string source = R"(
    #include <cuda_fp16.h>
    __global__ void mangled(float* x, float by) {}
    extern "C" __global__ void plain(float* x, float by) {}
    __global__ void others(const __half* h, uchar4* pixels, unsigned n, float** rows) {})";
  const Runtime jit = runtime({{"ANYSM_TOOLKITS", "none"}, {"ANYSM_CACHE_DIR", "none"}});
  for (const Module& module :
       {runtime().load_source(source), jit.load_file(write("k.anysm", package_of(source)))}) {
    for (const char* name : {"mangled", "plain"}) {
      EXPECT_TRUE(throws([&] { module.kernel<double*, float>(name); }, ANYSM_ERROR_SIGNATURE,
                         {"parameter 1 of 2 is float*", "double*"}));
      EXPECT_TRUE(throws([&] { module.kernel<float*, int>(name); }, ANYSM_ERROR_SIGNATURE,
                         {"parameter 2 of 2 is float", "int"}));
      EXPECT_TRUE(throws([&] { module.kernel<float**, float>(name); }, ANYSM_ERROR_SIGNATURE));
      EXPECT_TRUE(throws([&] { module.kernel<double, float>(name); }, ANYSM_ERROR_SIGNATURE));
      EXPECT_NO_THROW((module.kernel<float*, float>(name)));
      EXPECT_NO_THROW((module.kernel<void*, float>(name)));
      EXPECT_NO_THROW((module.kernel<types::Ray*, float>(name)));
      EXPECT_NO_THROW((module.kernel<unsigned long long, float>(name)));
    }
    EXPECT_NO_THROW((module.kernel<uint16_t*, uint32_t*, int, void**>("others")));
    EXPECT_NO_THROW((module.kernel<const void*, uint8_t*, types::Mode, uint64_t*>("others")));
    EXPECT_TRUE(throws([&] { module.kernel<float*, uint8_t*, int, void*>("others"); },
                       ANYSM_ERROR_SIGNATURE));
  }
}

TEST_F(FakeGpu, PlainPtxStillTellsFloatsFromIntegers) {
  const Module module =
      runtime().load(Spec().ptx(".version 6.4\n.target sm_61\n.address_size 64\n"
                                ".visible .entry k(.param .f32 x, .param .u32 n) { ret; }\n"));
  EXPECT_NO_THROW((module.kernel<float, int>("k")));
  EXPECT_TRUE(throws([&] { module.kernel<int, int>("k"); }, ANYSM_ERROR_SIGNATURE));
  EXPECT_TRUE(throws([&] { module.kernel<float, float>("k"); }, ANYSM_ERROR_SIGNATURE));
}

}  // namespace
}  // namespace anysm::test
