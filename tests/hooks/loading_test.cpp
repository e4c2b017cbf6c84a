// What the hooks make of the images that a program loads, on the fake driver.
#include "cuda/binary/image.hpp"

#include <atomic>
#include <bit>
#include <regex>
#include "base/os/threads.hpp"
#include "cuda/binary/cubin.hpp"
#include "hooks/program.hpp"
#include "support/packed.hpp"
#include "support/prebuilt.hpp"

namespace anysm::hooks {

extern "C" Result cuDevicePrimaryCtxRetain(cuda::Context*, cuda::Device);
extern "C" Result cuModuleGetGlobal_v2(cuda::DevicePointer*, size_t*, cuda::Module, const char*);

namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Hooks = HookedProgram;

constexpr Result kTrapped = 719;

Result launch(cuda::Function function) {
  void* pointer = nullptr;
  void* argument = static_cast<void*>(&pointer);
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr);
}

int ptx_version(cuda::Function function) {
  int version = 0;
  cuFuncGetAttribute(&version, cuda::kPtxVersion, function);
  return version;
}

TEST_F(Hooks, BuildOnlyTheVariablesAtLoadAndEachKernelAtItsLookUp) {
  for (const std::string& image : {module_text(), fatbin_of_ptx()}) {
    run(pascal, [&] {
      cuda::Module module = load(image);
      EXPECT_EQ(cuModuleGetGlobal_v2(nullptr, nullptr, module, "counter"), 0);
      function(module, "counts");
      EXPECT_THAT(loads(), ElementsAre("sm_61 cubin: counts"));
      EXPECT_EQ(function(module, "sums"), function(module, "sums"));
      EXPECT_THAT(loads(), ElementsAre("sm_61 cubin: counts", "sm_61 cubin: sums"));
      EXPECT_EQ(cuModuleUnload(module), 0);
      EXPECT_EQ(fake::live(), (fake::Live{.contexts = 1}));
    });
  }
}

TEST_F(Hooks, UnpackZstdForADriverThatCannot) {
  const std::string cubin = test::cubin_of("extern \"C\" __global__ void k() {}", 61, 12);
  const std::string packed = test::packed_with_zstd(
      cuda::write_fatbin(cuda::fatbin_entry(cuda::MemberKind::cubin, {61}, {}, cubin)));
  run(pascal, [&] {
    function(load(packed), "k");
    EXPECT_THAT(loads(), ElementsAre("sm_61 cubin: k"));
  });
}

TEST_F(Hooks, ThePiecesLookLikeTheOneModuleWithItsOwnTarget) {
  run(pascal, [&] {
    cuda::Module module = load(module_text());
    cuda::Module owner = nullptr;
    int version = 0;
    unsigned count = 0;
    std::array<cuda::Function, 5> all{};
    cuFuncGetModule(&owner, function(module, "plain"));
    cuFuncGetAttribute(&version, cuda::kPtxVersion, function(module, "plain"));
    cuModuleGetFunctionCount(&count, module);
    EXPECT_EQ(std::tuple(owner, version, count), std::tuple(module, 90, 5U));
    EXPECT_EQ(cuModuleEnumerateFunctions(all.data(), count, module), 0);
    EXPECT_EQ(all[3], function(module, "sums"));
  });
}

TEST_F(Hooks, AKernelThatCannotRunIsExplainedOnceAndTraps) {
  const std::string text =
      std::regex_replace(module_text(), std::regex("clusters"), "_ZN2ns5groupIiEEvPT_");
  for (const fake::Machine& machine : {pascal, fake::Machine{{{"No libraries", 61}}, 11040}}) {
    const std::string printed = run(machine, [&] {
      cuda::Module module = load(text);
      cuda::Function none = nullptr;
      EXPECT_EQ(cuModuleGetFunction(&none, module, "absent"), cuda::kNotFound);
      for (int round = 0; round < 2; ++round)
        EXPECT_EQ(launch(function(module, "_ZN2ns5groupIiEEvPT_")), kTrapped);
      EXPECT_EQ(launch(function(module, "plain")), 0);
    });
    EXPECT_THAT(printed, AllOf(HasSubstr("'ns::group<int>' cannot run on sm_61"),
                               HasSubstr("TORCH_CUDA_ARCH_LIST=6.1"), Not(HasSubstr("variant"))));
    EXPECT_EQ(printed.find("cannot run"), printed.rfind("cannot run")) << printed;
  }
}

TEST_F(Hooks, ThreadsThatLookOneKernelUpAllFindItWithItsOwnTarget) {
  run(pascal, [&] {
    cuda::Library library = nullptr;
    cuLibraryLoadData(&library, module_text().c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    cuda::Context context = fake::current_context();
    std::atomic<int> wrong = 0;
    base::run_side_by_side(8, [&](size_t) {
      fake::set_current(context);
      for (int round = 0; round < 5000; ++round) {
        cuda::Module module = nullptr;
        cuda::Function found = nullptr;
        int version = 0;
        cuLibraryGetModule(&module, library);
        cuModuleGetFunction(&found, module, "plain");
        cuFuncGetAttribute(&version, cuda::kPtxVersion, found);
        if (version != 90) ++wrong;
      }
    });
    EXPECT_EQ(wrong, 0);
  });
}

TEST_F(Hooks, ThePiecesOfAModuleGoWithItsContext) {
  run(pascal, [&] {
    function(load(module_text()), "plain");
    EXPECT_EQ(fake::live().libraries, 1);
    EXPECT_EQ(cuCtxDestroy_v2(fake::current_context()), 0);
    EXPECT_EQ(fake::live().libraries, 0);

    cuda::Context primary = nullptr;
    cuDevicePrimaryCtxRetain(&primary, 0);
    fake::set_current(primary);
    function(load(module_text()), "plain");
    cuDevicePrimaryCtxRelease_v2(0);  // which leaves it alive
    EXPECT_EQ(fake::live().libraries, 1);
    cuDevicePrimaryCtxReset_v2(0);
    EXPECT_EQ(fake::live().libraries, 0);
  });
}

TEST_F(Hooks, AWaitForThePreviousGridStaysWhereTheRealGpuHasIt) {
  const std::string text =
      ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { griddepcontrol.wait; }";
  settings["ANYSM_REPORT"] = "1";
  settings["ANYSM_MAX_ARCH"] = "sm_61";
  const auto program = [&] { function(load(text), "k"); };
  EXPECT_THAT(run(hopper, program), Not(HasSubstr("griddepcontrol")));
  EXPECT_THAT(run({{{"Ampere", 80}}}, program), HasSubstr("stand in for griddepcontrol"));

  settings.erase("ANYSM_MAX_ARCH");
  run({{{"Pascal", 61}, {"Hopper", 90}}}, [&] {
    int only_for_the_driver = 1;
    void* value = nullptr;
    cuda::Library library = nullptr;
    cuda::Module module = nullptr;
    cuLibraryLoadData(&library, text.c_str(), &only_for_the_driver, &value, 1, nullptr, nullptr, 0);
    for (const int gpu : {0, 1}) {
      fake::set_current(fake::create_context(gpu));
      cuLibraryGetModule(&module, library);
    }
    EXPECT_THAT(loads(), ElementsAre("sm_61 PTX: k", "sm_90 PTX: k"));
  });
}

TEST_F(Hooks, TheVariablesOfAModuleInWhichNoKernelRunsAreThere) {
  const std::string text = module_text();
  run(pascal, [&] {
    cuda::Module module = load(text.substr(0, text.find(".visible .entry")) +
                               text.substr(text.rfind(".visible .entry")));
    EXPECT_EQ(cuModuleGetGlobal_v2(nullptr, nullptr, module, "counter"), 0);
  });
}

TEST_F(Hooks, ACubinThatFitsIsUntouchedUnlessAnOlderGpuIsTested) {
  base::write_file(path("k.ptx"), module_text());
  test::shell(folder.path(),
              "nvcc -fatbin -gencode arch=compute_90,code=[sm_90,compute_90] k.ptx -o k.fatbin");
  const std::string image = base::read_file(path("k.fatbin"));
  settings["ANYSM_REPORT"] = "1";
  EXPECT_THAT(run(hopper, [&] { function(load(image), "clusters"); }), HasSubstr("untouched"));
  EXPECT_FALSE(base::is_folder(path("cache")));
  settings["ANYSM_MAX_ARCH"] = "sm_61";
  EXPECT_THAT(run(hopper, [&] { function(load(image), "sums"); }),
              AllOf(HasSubstr("stand in for redux"), HasSubstr("kernel 'sums' built in")));
}

TEST_F(Hooks, AnImageWithoutPtxIsExplained) {
  base::write_file(path("k.ptx"), module_text());
  test::shell(folder.path(),
              "nvcc -fatbin -gencode arch=compute_90,code=[sm_90,sm_100] k.ptx -o k.fatbin");
  const std::string printed = run(pascal, [&] {
    cuda::Module module = nullptr;
    EXPECT_EQ(cuModuleLoad(&module, path("k.fatbin").c_str()), cuda::kNoImageForGpu);
  });
  EXPECT_THAT(
      printed,
      AllOf(HasSubstr("in 'k.fatbin', a module has machine code for sm_90, 100, and no PTX"),
            HasSubstr("install one for CUDA 12")));
}

TEST_F(Hooks, OneLibraryServesGpusOfDifferentSms) {
  base::write_file(path("k.ptx"), module_text());
  test::shell(folder.path(),
              "nvcc -fatbin -gencode arch=compute_90,code=[sm_90,compute_90] k.ptx -o k.fatbin");
  const auto use_on_each = [&](const std::string& image) {
    const cuda::FatbinWrapper wrapper{cuda::FatbinWrapper::kMagic, 1, image.data(), nullptr};
    cuda::Library library = nullptr;
    cuda::Kernel kernel = nullptr;
    int preserved = 1;  // with no array of values, as cuBLASLt gives it
    ASSERT_EQ(cuLibraryLoadData(&library, &wrapper, nullptr, nullptr, 0, &preserved, nullptr, 1),
              0);
    ASSERT_EQ(cuLibraryGetKernel(&kernel, library, "sums"), 0);
    for (const int gpu : {0, 1, 2}) {
      cuda::Function found = nullptr;
      fake::set_current(fake::create_context(gpu));
      EXPECT_EQ(cuKernelGetFunction(&found, kernel), 0);
    }
  };
  const fake::Machine mixed{{{"A", 61}, {"B", 86}, {"C", 90}}, 13000};
  run(mixed, [&] {
    use_on_each(fatbin_of_ptx());
    EXPECT_THAT(loads(),
                ElementsAre("sm_61 cubin: sums", "sm_86 cubin: sums", "sm_90 cubin: sums"));
  });
  run(mixed, [&] {
    use_on_each(base::read_file(path("k.fatbin")));
    EXPECT_THAT(loads(), ElementsAre("sm_61 cubin: clusters counts other plain sums",
                                     "sm_86 cubin: clusters counts other plain sums",
                                     "sm_90 cubin: clusters counts other plain sums"));
  });
}

TEST_F(Hooks, AnOldDriverWithNoToolkitGetsFittedPtxWhole) {
  settings["ANYSM_TOOLKITS"] = "none";
  run({{{"Maxwell", 50}}, 10010}, [&] {
    function(load(module_text()), "sums");
    EXPECT_THAT(loads(), ElementsAre(testing::EndsWith(": clusters counts other plain sums")));
  });
}

TEST_F(Hooks, WhatCannotBeParsedGetsTheDriversOwnError) {
  run(pascal, [&] {
    cuda::Module module = nullptr;
    EXPECT_EQ(cuModuleLoadData(&module, "no image"), cuda::kInvalidImage);
    EXPECT_EQ(cuModuleLoadData(&module, ".version 6.0\n.target sm_50\n.entry {"),
              cuda::kInvalidPtx);
  });
}

TEST_F(Hooks, AFaultOfOursLeavesTheKernelToTheDriver) {
  const std::string printed = run(hopper, [&] {
    cuda::Module module = load(module_text());
    fake::fail_call("cuLibraryLoadData", 1, cuda::kInvalidImage);
    function(module, "plain");
    EXPECT_EQ(loads().back(), "sm_90 PTX: clusters counts other plain sums");
  });
  EXPECT_THAT(printed, HasSubstr("left to the driver"));
  settings["ANYSM_MAX_ARCH"] = "nonsense";
  EXPECT_THAT(run(hopper, [&] { function(load(module_text()), "plain"); }),
              HasSubstr("not in use"));
}

TEST_F(Hooks, TheProgramsOptionsAndThoseThatNvccRecordedAreHonoured) {
  base::write_file(path("k.cu"), R"(extern "C" __global__ void k(float* p) {
    float v[96];
    for (int i = 0; i < 96; ++i) v[i] = ((volatile float*)p)[i];
    for (int i = 0; i < 96; ++i) ((volatile float*)p)[i] = v[95 - i]; })");
  test::shell(folder.path(),
              "nvcc -ptx -arch=sm_90 k.cu; nvcc -fatbin -gencode arch=compute_90,code=compute_90 "
              "-maxrregcount=40 k.ptx");
  run(pascal, [&] {
    const auto registers = [](cuda::Module module) {
      int count = 0;
      cuFuncGetAttribute(&count, cuda::kRegisterCount, function(module, "k"));
      return count;
    };
    const std::string text = base::read_file(path("k.ptx"));
    EXPECT_GT(registers(load(text)), 90);
    EXPECT_EQ(registers(load(base::read_file(path("k.fatbin")))), 40);
    int name = cuda::kJitMaxRegisters;
    void* value = reinterpret_cast<void*>(48);
    cuda::Module module = nullptr;
    cuModuleLoadDataEx(&module, text.c_str(), 1, &name, &value);
    EXPECT_EQ(registers(module), 48);
    name = 1;  // the threads of a block, which only the driver's compiler takes
    EXPECT_EQ(cuModuleLoadDataEx(&module, text.c_str(), 1, &name, &value), 0);
    EXPECT_EQ(loads().back(), "sm_61 PTX: k");
    EXPECT_EQ(ptx_version(function(module, "k")), 90);
  });
}

TEST_F(Hooks, TheDriversLinkerTakesTooNewPtx) {
  const auto link = [&](const std::vector<std::pair<int, std::string>>& inputs) {
    cuda::LinkState state = nullptr;
    void* cubin = nullptr;
    size_t size = 0;
    ASSERT_EQ(cuLinkCreate_v2(0, nullptr, nullptr, &state), 0);
    for (auto [kind, bytes] : inputs) {
      ASSERT_EQ(
          cuLinkAddData_v2(state, kind, bytes.data(), bytes.size(), "input", 0, nullptr, nullptr),
          0);
    }
    ASSERT_EQ(cuLinkComplete(state, &cubin, &size), 0);
    EXPECT_EQ(ptx_version(function(load({static_cast<char*>(cubin), size}), "sums")), 90);
    EXPECT_EQ(cuLinkDestroy(state), 0);
  };
  const std::string text = module_text().substr(0, module_text().rfind(".visible .entry"));
  base::write_file(path("f.ptx"),
                   ".version 6.0\n.target sm_50\n.address_size 64\n.visible .func f() { ret; }");
  test::shell(folder.path(), test::toolkit_root(12) +
                                 "/nvidia/cuda_nvcc/bin/ptxas -c -arch=sm_61 f.ptx -o f.cubin");
  run(pascal, [&] {
    link({{cuda::kJitPtx, text}});
    link(
        {{cuda::kJitFatbin, fatbin_of_ptx(text)}, {cuda::kJitPtx, base::read_file(path("f.ptx"))}});
    EXPECT_EQ(fake::calls("cuLinkComplete"), 0);
    link({{cuda::kJitPtx, text}, {cuda::kJitCubin, base::read_file(path("f.cubin"))}});
    EXPECT_EQ(fake::calls("cuLinkComplete"), 1);
  });
}

TEST_F(Hooks, ALinkIsForItsTargetAndReportsAsTheDriverDoes) {
  run(hopper, [&] {
    std::string text = module_text();
    std::array<char, 64> log{'x'};
    std::array names{3, 4, 2, 9};  // a log, its size, the wall time and the target
    std::array<uintptr_t, 4> values{reinterpret_cast<uintptr_t>(log.data()), log.size(), 0, 75};
    cuda::LinkState state = nullptr;
    void* cubin = nullptr;
    size_t size = 0;
    cuLinkCreate_v2(4, names.data(), reinterpret_cast<void**>(values.data()), &state);
    cuLinkAddData_v2(state, cuda::kJitPtx, text.data(), text.size(), "", 0, nullptr, nullptr);
    ASSERT_EQ(cuLinkComplete(state, &cubin, &size), 0);
    const cuda::Cubin linked = cuda::read_cubin({static_cast<char*>(cubin), size}, "linked");
    EXPECT_EQ(linked.sm.number, 75);
    EXPECT_NE(linked.find_kernel("clusters"), nullptr);  // as a trap
    EXPECT_EQ(std::tuple(log[0], values[1], values[3]), std::tuple('\0', 0U, 75U));
    EXPECT_GT(std::bit_cast<float>(static_cast<uint32_t>(values[2])), 0);
  });
}

TEST_F(Hooks, ManyLookUpsInARowAreBuiltInBatches) {
  std::string text = ".version 8.0\n.target sm_90\n.address_size 64\n";
  for (int i = 0; i < 400; ++i) text += base::format(".visible .entry k{}() {{ ret; }}\n", i);
  run(pascal, [&] {
    cuda::Module module = load(text);
    for (int i = 0; i < 400; ++i) function(module, base::format("k{}", i).c_str());
    EXPECT_LT(loads().size(), 200U);
  });
}

TEST_F(Hooks, AProgramThatAsksForAddressesGetsThem) {
  run(pascal, [&] {
    void* hooked = nullptr;
    void* plain = nullptr;
    cuGetProcAddress("cuModuleLoadData", &hooked, 11030, 0);
    cuGetProcAddress("cuModuleGetGlobal", &plain, 11030, 0);
    EXPECT_EQ(hooked, reinterpret_cast<void*>(cuModuleLoadData));
    EXPECT_EQ(plain, reinterpret_cast<void*>(cuModuleGetGlobal_v2));
  });
}

TEST_F(HookedProgram, RecordedOptionsReachTheDriverWhereThereIsNoToolkit) {
  settings["ANYSM_TOOLKITS"] = "none";
  const std::string fatbin = cuda::write_fatbin(cuda::fatbin_entry(
      cuda::MemberKind::ptx, {90}, {8, 0}, module_text(), "-dlcm=cg  --fmad false "));
  run(pascal, [&] {
    function(load(fatbin), "plain");
    ASSERT_EQ(fake::loads().size(), 2);
    for (const fake::Load& loaded : fake::loads())
      EXPECT_EQ(loaded.options, "-dlcm=cg --fmad=false");
  });
}

}  // namespace
}  // namespace anysm::hooks
