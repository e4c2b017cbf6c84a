#include "cuda/binary/cubin.hpp"

#include <random>

#include "tools.hpp"

namespace anysm::cuda {
namespace {

constexpr const char* kRichSource = R"(
struct Pair { double a; char b; };
namespace cuda { namespace std { inline namespace __4 { static __device__ const struct {} tag{}; } } }
namespace mine { __device__ char flag; }
__constant__ float table[4];
static __device__ int counter;
extern __shared__ char dynamic[];
__device__ __noinline__ float helper(float x) { return sinf(x) * table[int(x)]; }
extern "C" __global__ void __launch_bounds__(128) rich(char c, Pair pair, float* p) {
  __shared__ float shared[100];
  volatile int local[50];
  local[c] = mine::flag + counter++ + dynamic[0];
  shared[c] = local[pair.b];
  __syncthreads();
  *p = helper(shared[pair.b]);
  printf("%p\n", &cuda::std::tag);
}
extern "C" __global__ void bare() {})";

struct CubinCase {
  int major;
  arch::Sm sm;
  bool relocatable;
};

class CubinLayouts : public testing::TestWithParam<CubinCase> {};
INSTANTIATE_TEST_SUITE_P(Cuda, CubinLayouts,
                         testing::ValuesIn(std::vector<CubinCase>{{11, {37}, false},
                                                                  {11, {90}, false},
                                                                  {12, {61}, true},
                                                                  {12, {90, 'a'}, false},
                                                                  {12, {100, 'a'}, false},
                                                                  {12, {120, 'f'}, true},
                                                                  {13, {75}, false},
                                                                  {13, {90, 'a'}, true},
                                                                  {13, {121}, false}}));

TEST_P(CubinLayouts, AreReadAlike) {
  const Nvrtc& nvrtc = real_nvrtc(GetParam().major);
  NvrtcJob job = job_for(kRichSource, {GetParam().relocatable ? "-rdc=true" : "-rdc=false"});
  job.sm = GetParam().sm;
  const NvrtcResult result = nvrtc.compile(job);
  const Cubin cubin = read_cubin(code_of(result), "out");
  EXPECT_EQ(cubin.sm.name(), job.sm.name());
  EXPECT_EQ(cubin.toolkit, nvrtc.tool().version);
  EXPECT_EQ(cubin.relocatable, GetParam().relocatable);
  EXPECT_THAT(cubin.undefined, IsEmpty());

  ASSERT_EQ(cubin.kernels.size(), 2);
  const CubinKernel& kernel = *cubin.find_kernel("rich");
  EXPECT_THAT(kernel.parameters,
              ElementsAre(CubinParameter{0, 1}, CubinParameter{8, 16}, CubinParameter{24, 8}));
  EXPECT_EQ(kernel.shared_bytes, 400);
  EXPECT_EQ(kernel.max_threads, 128);
  EXPECT_GE(kernel.stack_bytes, 200);
  for (const KernelUsage& usage : result.usage) {
    EXPECT_EQ(cubin.find_kernel(usage.name)->registers, usage.registers);
  }
  const CubinKernel& bare = *cubin.find_kernel("bare");
  EXPECT_EQ(bare.parameters.size() + bare.shared_bytes + bare.max_threads + bare.stack_bytes, 0);
  EXPECT_THAT(cubin.functions,
              testing::Contains(testing::Field(&CubinFunction::name, HasSubstr("helper"))));

  std::vector<uint64_t> state_sizes;
  std::string names;
  for (const CubinVariable& variable : cubin.variables) {
    if (variable.is_user_state) state_sizes.push_back(variable.size);
    names += variable.name + ' ';
  }
  EXPECT_THAT(state_sizes, testing::UnorderedElementsAre(1, 16, 4)) << names;
  EXPECT_THAT(names, HasSubstr("3tag"));
}

TEST(Cubin, ListsUndefinedSymbolsAndLargeParameters) {
  const NvrtcJob job = job_for(R"(extern "C" { __device__ int f(int); extern __device__ int v; }
    struct Big { char bytes[20000]; };
    extern "C" __global__ void k(Big big, int* p) { *p = f(big.bytes[v]); })",
                               {"-rdc=true"});
  const Cubin cubin = read_cubin(code_of(real_nvrtc(13).compile(job)), "out");
  EXPECT_THAT(cubin.undefined, testing::UnorderedElementsAre("f", "v"));
  EXPECT_THAT(cubin.kernels.at(0).parameters,
              ElementsAre(CubinParameter{0, 20000}, CubinParameter{20000, 8}));
}

TEST(Cubin, RefusesEveryCutAndSurvivesDamage) {
  const std::string whole =
      code_of(real_ptxas(13).assemble({ptx_with(".entry k(.param .b32 a) { ret; }"), "in", {80}}));
  for (size_t size = 0; size < whole.size(); size += 7) {
    EXPECT_TRUE(test::fails_with([&] { read_cubin(whole.substr(0, size), "a.cubin"); },
                                 ANYSM_ERROR_BAD_INPUT, {"'a.cubin'"}))
        << size;
  }
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = whole;
    for (int i = 0; i < 8; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    refused += test::fails_with([&] { read_cubin(damaged, "a"); }, ANYSM_ERROR_BAD_INPUT) ? 1 : 0;
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace anysm::cuda
