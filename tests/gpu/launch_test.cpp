#include "gpu/device.hpp"

namespace anysm::test {
namespace {

TEST_F(Gpu, CoverReachesEveryElementOnce) {
  const auto mark = runtime()
                        .load_source(R"(__global__ void mark(int* hits, uint3 size) {
      const uint3 at{blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z};
      if (at.x < size.x && at.y < size.y && at.z < size.z) atomicAdd(hits + (at.z * size.y + at.y) * size.x + at.x, 1);
    })")
                        .kernel<int*, Dim3>("mark");
  for (const Dim3 size : {Dim3(1), Dim3(257), Dim3(33, 9), Dim3(5, 70, 3)}) {
    const size_t count = size_t{size.x} * size.y * size.z;
    const Buffer<int> hits{std::vector<int>(count)};
    mark.launch(cover(size.x, size.y, size.z), hits.data(), size);
    EXPECT_EQ(hits.read(), std::vector<int>(count, 1));
  }
  EXPECT_TRUE(throws([&] { mark.launch(grid(1, 2048), nullptr, {}); }, ANYSM_ERROR_LAUNCH,
                     {"2048 threads", "1024"}));
}

TEST_F(Gpu, SharedMemoryOptInCountsStaticAndIsOnlyRaised) {
  const auto kernel = runtime()
                          .load_source(R"(extern "C" __global__ void last(int* out, int words) {
      __shared__ volatile int fixed[4096];
      extern __shared__ volatile int dynamic[];
      fixed[words % 4096] = 1;
      dynamic[words - 1] = words;
      *out = dynamic[words - 1] * fixed[words % 4096];
    })")
                          .kernel<int*, int>("last");
  const Buffer<int> out({0});
  for (const int bytes :
       {40 << 10, 47 << 10, 36 << 10}) {  // each is over 48 KiB with the static 16
    kernel.launch(grid(1, 1).shared_bytes(bytes), out.data(), bytes / 4);
    EXPECT_EQ(out.read()[0], bytes / 4);
  }
  int allowed = 0;
  cu("cuFuncGetAttribute", &allowed, int{cuda::kMaxDynamicSharedBytes}, kernel.function());
  EXPECT_EQ(allowed, 47 << 10);
  EXPECT_TRUE(throws([&] { kernel.launch(grid(1, 1).shared_bytes(2 << 20), out.data(), 1); },
                     ANYSM_ERROR_LAUNCH, {"16384 of static"}));
}

TEST_F(Gpu, SharedMemoryThatDoesNotFitSpills) {
  constexpr int kWords = 80000;
  constexpr int kBlocks = 700;
  for (const std::string array :
       {"extern __shared__ int words[];", "__shared__ int words[80000];"}) {
    for (const char* sm : {"sm_90", "sm_61"}) {
      const Module module = runtime({{"ANYSM_MAX_ARCH", sm}}).load_source(array + R"(
        __device__ int blocks_run;
        __constant__ int weights[2] = {3, 5};
        extern "C" __global__ void read_count(int* out) { *out = blocks_run; }
        extern "C" __global__ void sum(int* out) {
          for (int i = threadIdx.x; i < 80000; i += blockDim.x)
            words[i] = weights[i % 2] + blockIdx.x;
          __syncthreads();
          if (threadIdx.x == 0) atomicAdd(&blocks_run, 1);
          for (int i = threadIdx.x; i < 80000; i += blockDim.x)
            atomicAdd(out + blockIdx.x, words[79999 - i]);
        })");
      const Buffer<int> out(std::vector<int>(kBlocks, 0));
      const unsigned dynamic = array.starts_with("extern") ? 4 * kWords : 0;
      module.kernel<int*>("sum").launch(grid(kBlocks, 1024).shared_bytes(dynamic), out.data());
      const std::vector<int> sums = out.read();
      for (int block = 0; block < kBlocks; ++block)
        ASSERT_EQ(sums[block], kWords * (4 + block)) << array << sm;
      module.kernel<int*>("read_count").launch(grid(1, 1), out.data());
      EXPECT_EQ(out.read()[0], kBlocks);
    }
  }
}

TEST_F(Gpu, CooperativeAndClusterLaunches) {
  const Module module = runtime().load_source(R"(#include <cooperative_groups.h>
      namespace cg = cooperative_groups;
      extern "C" __global__ void in_step(int* out) {
        atomicAdd(out, 1);
        cg::this_grid().sync();
        if (cg::this_grid().thread_rank() == 0) out[1] = *(volatile int*)out;
      }
      #if __CUDA_ARCH__ >= 900
      extern "C" __global__ void clustered(int* out) { *out = cg::this_cluster().num_blocks(); }
      #endif)");
  const Buffer<int> out({0, 0});
  const auto in_step = module.kernel<int*>("in_step");
  in_step.launch(grid(8, 64).cooperative(), out.data());
  EXPECT_EQ(out.read()[1], 512);
  EXPECT_TRUE(throws([&] { in_step.launch(grid(1 << 20, 64).cooperative(), out.data()); },
                     ANYSM_ERROR_LAUNCH, {"cooperative"}));
  if (in_step.report().sm < 90) GTEST_SKIP() << "clusters need sm_90";
  module.kernel<int*>("clustered").launch(cover(100).block(32).cluster(4), out.data());
  EXPECT_EQ(out.read()[0], 4);
}

TEST_F(Gpu, InlinePtxForThisSmAloneIsAssembledWithItsSuffix) {
  if (sm() != 90) GTEST_SKIP() << "wgmma needs sm_90";
  const Runtime jit = runtime();
  const auto kernel =
      jit.load_source(
             R"(extern "C" __global__ void answer(int* out) { asm volatile("wgmma.fence.sync.aligned;"); *out = 9; })")
          .kernel<int*>("answer");
  const Buffer<int> out({0});
  kernel.launch(grid(1, 128), out.data());
  EXPECT_EQ(out.read()[0], 9);
}

TEST_F(Gpu, GraphOutlivesItsModuleAndUnloadingSparesACapture) {
  const Buffer<int> out({0, 0});
  cuda::Stream stream = new_stream();
  void* graph = nullptr;
  void* runnable = nullptr;
  {
    const Runtime jit = runtime();
    auto unrelated = jit.load_source(answer_source("1")).kernel<int*>("answer");
    EXPECT_EQ(answer_of(unrelated), 1);
    cu("cuStreamBeginCapture_v2", stream, 0);
    jit.load_source(answer_source("2"))
        .kernel<int*>("answer")
        .launch(grid(1, 1).on(stream), out.data());
    unrelated = {};
    const Runtime bare = runtime({{"ANYSM_TOOLKITS", "none"}});
    bare.load_file(case_path("counters.ptx"))
        .kernel<int*>("peek")
        .launch(grid(1, 1).on(stream), out.data() + 1);
    cu("cuStreamEndCapture", stream, &graph);
  }
  EXPECT_THAT(out.read(), testing::ElementsAre(0, 0));
  cu("cuGraphInstantiateWithFlags", &runnable, graph, 0ULL);
  cu("cuGraphLaunch", runnable, stream);
  cu("cuStreamSynchronize", stream);
  EXPECT_THAT(out.read(), testing::ElementsAre(2, 5));
}

// The driver gives such a kernel memory of its own: a heap, a buffer for text, and a larger stack.
TEST_F(Gpu, LoadingADemandingKernelSparesACapture) {
  cuda::Stream stream = new_stream();
  void* graph = nullptr;
  cu("cuStreamBeginCapture_v2", stream, 0);
  const auto kernel = runtime()
                          .load_source(R"(__device__ int table[1 << 20] = {7};
      extern "C" __global__ void answer(int* out) {
        volatile int stack[1024];
        for (int i = 0; i < 1024; ++i) stack[i] = table[i];
        int* const heap = (int*)malloc(sizeof(int));
        *heap = stack[threadIdx.x];
        if (*heap != 7) printf("%p", heap);
        *out = *heap;
        free(heap);
      })")
                          .kernel<int*>("answer");
  cu("cuStreamEndCapture", stream, &graph);
  EXPECT_EQ(answer_of(kernel), 7);
}

TEST_F(Gpu, LaunchUnderWayOutlivesItsModule) {
  const Buffer<int> out({0});
  cuda::Stream stream = new_stream();
  {
    const auto slow = runtime()
                          .load_source(R"(__device__ int seed = 6;
      extern "C" __global__ void slow(int* out) { for (long long t = clock64(); clock64() - t < 50000000;) {} *out += *(volatile int*)&seed; })")
                          .kernel<int*>("slow");
    for (int i = 0; i < 3; ++i) slow.launch(grid(1, 1).on(stream), out.data());
  }
  EXPECT_EQ(answer_of(runtime().load_file(case_path("counters.ptx")).kernel<int*>("peek")), 5);
  cu("cuStreamSynchronize", stream);
  EXPECT_EQ(out.read()[0], 18);
}

}  // namespace
}  // namespace anysm::test
