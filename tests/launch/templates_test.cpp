// Templates that get their arguments from the host's types, and the variables that their
// instantiations may each have a copy of.
#include "launch/fixture.hpp"
#include "spec/kernel_templates.hpp"

namespace anysm::test {
namespace {

spec::KernelTemplates templates_in(const std::string& source, const std::string& name) {
  return {{"m", {{"v", {}, {{{{spec::FormKind::source, "k.cu", source}}, {}}}}}, {}, {}}, name};
}

TEST(KernelTemplates, FindArgumentsFromTheTypesOfACall) {
  const spec::ArgumentType real{"double", true};
  const spec::ArgumentType whole{"long long", true};
  const struct {
    const char* source;
    const char* name;
    std::vector<spec::ArgumentType> call;
    const char* expected;
  } cases[] = {
      {"template <class T> __global__ void k(T a, T* __restrict__ y, const T x[], int n)",
       "k",
       {real, {"float*"}, {"const float*"}, whole},
       "k<float>"},
      {"template <int R, typename T>\n#pragma x\n__global__ void __launch_bounds__(64, 2) k(T "
       "const*)",
       "ns::k<3>",
       {{"long unsigned int*"}},
       "ns::k<3,unsigned long>"},
      {"template <class T> __global__ void k(T a, T b)", "k", {whole, real}, "k<double>"},
      {"template <class T> __global__ void k(T a, T b)", "k", {real, {"float"}}, "k<float>"},
      {"template <class In, class Out> void __global__ k(In in, Out out)",
       "k",
       {{"const int*"}, {"float*"}},
       "k<const int*,float*>"},
      {"template <class T, int N> __global__ void k(Tile<T, N> t, T** rows)",
       "k",
       {{"struct my::Tile<Pair<int, int>, 4>"}, {""}},
       "k<Pair<int,int>,4>"},
      {"template <class T, class A = Sum<T>, class U, int N = (3 > 2)> __global__ void k(T*, U* = "
       "0)",
       "k",
       {{"int*"}, {"char*"}},
       "k<int,Sum<int>,char>"},
      {"template <int N = 4> __global__ void k()", "k", {}, "k<>"},
      {"template <class F, class... Rest> __global__ void k(F f, Rest... rest)",
       "k",
       {{"Add"}, {"int"}, {"float*"}},
       "k<Add,int,float*>"},
      {"template <class T> __global__ void k(T*);\ntemplate __global__ void k(int*);\ntemplate "
       "<class T> __global__ void k(T*, T*)",
       "k",
       {{"int*"}, {"int*"}},
       "k<int>"},
  };
  for (const auto& one : cases) {
    const auto found = templates_in(std::string(one.source) + " {}", one.name);
    ASSERT_TRUE(found.is_incomplete()) << one.source;
    EXPECT_EQ(found.complete(one.call), one.expected);
  }
}

TEST(KernelTemplates, LeaveWholeNamesAlone) {
  const std::string source =
      "template <class T, int N = 2> __global__ void k(T*) {}\n"
      "template <class T> __device__ void plain(T*) {} __global__ void plain() {}\n"
      "template <class T> __global__ void both(T*) {} __global__ void both(int) {}\n"
      "// template <class T> __global__ void gone(T*) {}\n";
  for (const char* name : {"k<int>", "k<int,3>", "plain", "both", "gone", "absent<"})
    EXPECT_FALSE(templates_in(source, name).is_incomplete()) << name;
}

TEST(KernelTemplates, SayWhatACallDoesNotTell) {
  const auto found =
      templates_in("template <int R, class T> __global__ void k(T* y, const T* x) {}", "k");
  EXPECT_TRUE(fails_with(
      [&] {
        found.complete({{"int*"}, {"int*"}});
      },
      ANYSM_ERROR_SIGNATURE, {"'R'", "k<...>"}));
  EXPECT_TRUE(fails_with(
      [&] {
        found.complete({{"int*"}, {"float*"}});
      },
      ANYSM_ERROR_SIGNATURE, {"T = float from argument 2", "int"}));
  EXPECT_TRUE(
      fails_with([&] { found.complete({}); }, ANYSM_ERROR_SIGNATURE, {"takes 2 arguments"}));
}

TEST_F(FakeGpu, TemplateFromTheSignatureSharesItsCacheEntryWithItsWholeName) {
  const char* source =
      "template <int R, class T> __global__ void blur(T* y, const T* x) { *y = x[R]; }";
  runtime().load_source(source).kernel<float*, const float*>("blur<3, float>");
  const Runtime jit = runtime({{"ANYSM_CACHE_ONLY", "1"}});
  jit.load_source(source).kernel<float*, const float*>("blur<3>").launch(cover(1), nullptr,
                                                                         nullptr);
  EXPECT_EQ(fake::launches().back().kernel, "_Z4blurILi3EfEvPT0_PKS0_");
}

TEST_F(FakeGpu, InstantiationsMayCopyOnlyWhatNothingWrites) {
  const std::pair<const char*, bool> cases[] = {
      {"p[0] = taps[threadIdx.x];", true},
      {"p[0] = table[threadIdx.x] + weights[threadIdx.y];", true},
      {"p[0] = *(threadIdx.x ? table : table + 2);", true},
      {"table[threadIdx.x] = p[0];", false},
      {"atomicAdd(threadIdx.x ? table + 1 : (float*)p, 1.f);", false},
      {"*(float**)p = table;", false},
      {"clear(table + threadIdx.x);", false},
      {"p[0] = *way; way[1] = 0;", false},
  };
  for (const auto& [body, may_copy] : cases) {
    const Module module = runtime().load_source(base::format(
        "static constexpr float taps[3] = {{1, 2, 1}}; __constant__ float weights[4];\n"
        "__device__ float table[4], other[4]; __device__ float* way = other;\n"
        "static __device__ __noinline__ void clear(float* p) {{ *p = 0; }}\n"
        "template <class T> __global__ void k(T* p) {{ {} }}",
        body));
    module.kernel<float*>("k");
    if (!may_copy) {
      EXPECT_TRUE(throws([&] { module.kernel<double*>("k"); }, ANYSM_ERROR_SPLIT_STATE)) << body;
      continue;
    }
    module.kernel<double*>("k");
    EXPECT_TRUE(throws([&] { module.global("weights"); }, ANYSM_ERROR_SPLIT_STATE,
                       {"'weights'", "instantiate"}))
        << body;
  }
}

TEST_F(FakeGpu, VariableThatTheHostHasIsNotCopied) {
  for (int run = 0; run < 2; ++run) {  // the second is from the cache
    const Runtime jit = runtime();
    const char* source =
        "__constant__ float w[4]; template <class T> __global__ void k(T* p) { *p = w[1]; }";
    const Module module = jit.load_source(source);
    module.kernel<float*>("k");
    module.global("w");
    EXPECT_TRUE(throws([&] { module.kernel<double*>("k"); }, ANYSM_ERROR_SPLIT_STATE, {"'w'"}));
    const Module untouched = jit.load_source(source);
    untouched.kernel<float*>("k");
    untouched.kernel<double*>("k");
  }
}

}  // namespace
}  // namespace anysm::test
