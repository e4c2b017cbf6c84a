// Programs, libraries, objects, archives and wheels as the input of inspect, check and warm.
#include "cli/library_fixture.hpp"

namespace anysm::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class BuiltFiles : public LibraryFixture {
 protected:
  /// a.o has `first` for sm_80 with PTX; b.o has `second` as machine code for sm_90 alone.
  void make_objects() const {
    tool.write("a.cu", "__global__ void first(int* p) { *p = __reduce_add_sync(~0u, *p); }");
    tool.write("b.cu", "__global__ void second(int* p) { *p = 2; }");
    make(
        "nvcc -Xcompiler -fPIC -c a.cu -arch=sm_80 & "
        "nvcc -Xcompiler -fPIC -c b.cu -gencode arch=compute_90,code=sm_90; wait");
  }
  static Words names(const nlohmann::json& items) {
    Words all;
    for (const auto& item : items) all.push_back(item.at("name"));
    return all;
  }
};

TEST_F(BuiltFiles, WaitsForOtherBlocksAreAcceptedForMaxwell) {
  make(base::format("nvcc -c -gencode arch=compute_80,code=compute_80 '{}' -o cub.o",
                    source_path("tests/cases/programs/device_wide.cu")));
  EXPECT_THAT(column(run({"check", "cub.o", "--arch=50"}), "verdict"), ElementsAre("lowered"));
}

TEST_F(BuiltFiles, EveryKindOfFileGivesTheSameAnswers) {
  make_objects();
  make(
      "g++ -shared a.o b.o -o lib.so; ar rc lib.a a.o b.o; ld -r a.o b.o -o both.o;"
      "objcopy -O binary --only-section=.nv_fatbin lib.so both.fatbin;"
      "mkdir p; cp lib.so a.cu /bin/true p; python3 -m zipfile -c p.whl p");
  for (const char* file : {"lib.so", "lib.a", "both.o", "both.fatbin", "p.whl"}) {
    SCOPED_TRACE(file);
    const auto answer = run({"check", file, "--arch=75;86;90"}, 1);
    EXPECT_THAT(column(answer, "verdict"), ElementsAre("unsupported", "partial", "native"));
    EXPECT_THAT(column(answer, "kernels"), Each("2"));
    EXPECT_THAT(column(answer, "needs_anysm"), ElementsAre("true", "false", "false"));
    EXPECT_THAT(names(answer["results"][1]["refused"]), ElementsAre("second"));
    EXPECT_THAT(names(run({"inspect", file})["kernels"]), ElementsAre("_Z5firstPi", "_Z6secondPi"));
    EXPECT_THAT(column(run({"warm", file, "--arch=75;86;90"}, 1), "verdict"),
                ElementsAre("unsupported", "partial", "native"));
    run({"check", file, "--arch=86"});
    run({"check", file, "--arch=86", "--strict"}, 1);
  }
  make("cp lib.so libcublas.so.13");
  EXPECT_THAT(column(run({"check", "libcublas.so.13", "--arch=75;86"}, 1), "verdict"),
              ElementsAre("unsupported", "native"));
  EXPECT_THAT(column(run({"check", "p.whl", "--arch=90"}), "module"),
              ElementsAre("p.whl:p/lib.so"));
  EXPECT_THAT(tool.run({"check", "a.o", "--arch=75;86"}).out,
              AllOf(HasSubstr("lowered, under anysm"), HasSubstr("native, as it is")));
  EXPECT_THAT(column(run({"check", "lib.so", "--arch=90", "--driver=550"}, 1), "reason"),
              ElementsAre(HasSubstr("runtime of CUDA 13, which needs driver 580")));

  for (const char* file : {"lib.so", "lib.a", "both.fatbin", "p.whl"}) {
    const std::string bytes = base::read_file(tool.path(file));
    tool.write("cut", bytes.substr(0, bytes.size() - 300));
    EXPECT_EQ(run({"check", "cut", "--arch=90"}, 1)["error"]["code"], "bad_input") << file;
  }
  EXPECT_THAT(tool.run({"inspect", "/bin/true"}).err, HasSubstr("holds no fatbin"));
}

TEST_F(BuiltFiles, AMessageAboutOneModuleDoesNotSpeakOfTheFile) {
  write_library("lib.so", {fatbin({"80"}), fatbin({"90a"})});
  const auto answer = run({"check", "lib.so", "--arch=80;90;120"}, 1);
  EXPECT_THAT(column(answer, "verdict"), ElementsAre("partial", "partial", "unsupported"));
  EXPECT_THAT(column(answer, "reason"),
              ElementsAre("in 'lib.so', 1 of 2 modules has machine code for sm_90a, and no PTX",
                          "in 'lib.so', 1 of 2 modules has machine code for sm_80, and no PTX",
                          "'lib.so' has machine code for sm_80, 90a, and no PTX"));
}

TEST_F(BuiltFiles, OneStrayModuleDoesNotMakeAFilePartial) {
  const std::string general = fatbin({"80", "90"});
  write_library("lib.so", {general, general, general, fatbin({"75"})});
  EXPECT_THAT(column(run({"check", "lib.so", "--arch=75;90"}, 1), "verdict"),
              ElementsAre("unsupported", "partial"));
}

TEST_F(BuiltFiles, TheFixFollowsFromTheBuildsCudaAndComesFirst) {
  write_library("new.so", {fatbin({"75", "90"})});
  write_library("old.so", {fatbin({"70", "90"}, {.major = 11, .kernels = 300})});
  const auto fix = [&](Words words) {
    words.insert(words.begin(), "check");
    return column(run(words, 1), "fix").at(0);
  };
  EXPECT_EQ(fix({"new.so", "--arch=61"}),
            "this is a CUDA 13 build, which starts at sm_75; install one for CUDA 12");
  EXPECT_THAT(fix({"new.so", "--arch=90", "--driver=550"}), HasSubstr("needs driver 580"));
  EXPECT_THAT(fix({"old.so", "--arch=120"}), HasSubstr("install one for CUDA 12.8 or newer"));
  const std::string text = tool.run({"check", "old.so", "--arch=Pascal"}).out;
  EXPECT_THAT(text,
              testing::StartsWith("fix: install a build that has code for sm_60, 61, or build it "
                                  "with CMAKE_CUDA_ARCHITECTURES='60;61' or "
                                  "TORCH_CUDA_ARCH_LIST='6.0;6.1'\n"));
  EXPECT_LT(std::ranges::count(text, '\n'), 15) << text;
  EXPECT_GT(std::ranges::count(tool.run({"check", "old.so", "--arch=61", "--all"}).out, '\n'), 300);
}

TEST_F(BuiltFiles, TheRulesAreThoseOfAllModules) {
  write_library("lib.so", {fatbin({"ptx80"}, {.last = "redux.sync.add.u32 %r, %r, -1;"}),
                           fatbin({"ptx80"}, {.last = "match.any.sync.b32 %r, %r, -1;"})});
  const auto result = run({"check", "lib.so", "--arch=61"})["results"][0];
  EXPECT_THAT(result["rules"], ElementsAre("match.any", "redux"));
  EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("match.any, redux"));
}

TEST_F(BuiltFiles, NvidiasPtxGoesToTheDriver) {
  write_library("libnvjpeg.so.12", {fatbin({"80", "ptx80"})});
  const auto answer = run({"check", "libnvjpeg.so.12", "--arch=75;80;120"}, 1);
  EXPECT_THAT(column(answer, "verdict"), ElementsAre("unsupported", "native", "native"));
  EXPECT_THAT(column(answer, "kernels"), Each("1"));
  EXPECT_THAT(column(answer, "needs_driver_jit"), ElementsAre("null", "false", "true"));
  EXPECT_THAT(column(answer, "cached"), ElementsAre(testing::_, "true", "false"));
}

TEST_F(BuiltFiles, ZstdNeedsTheHooksOnDriversThatCannotUnpackIt) {
  write_library("lib.so", {packed_with_zstd(fatbin({"86"}, {.major = 12}))});
  for (const auto& [driver, needs] : {std::pair("--driver=535", "true"), {"--driver=550", "false"}})
    EXPECT_THAT(column(run({"check", "lib.so", "--arch=86", driver}), "needs_anysm"),
                ElementsAre(needs));
}

TEST_F(BuiltFiles, CodeThatCannotBeReadDoesNotPass) {
  for (const char kind : {'\x80', '\x08'}) {  // tile code, and LTO-IR
    std::string unknown = fatbin({"ptx80"});
    unknown[16] = kind;
    write_library("lib.so", {unknown});
    EXPECT_THAT(column(run({"check", "lib.so", "--arch=61;90"}, 1), "reason"),
                Each(HasSubstr("cannot tell")));
  }
}

TEST_F(BuiltFiles, ALargeFileIsSummedUpBeforeAnythingIsListed) {
  write_library("lib.so", std::vector(30, fatbin({"80", "ptx90"})));
  const std::string text = tool.run({"inspect", "lib.so"}).out;
  EXPECT_THAT(text,
              AllOf(testing::StartsWith("30 modules in 1 file"),
                    testing::ContainsRegex("sm_80 +30 modules"), testing::Not(HasSubstr("k0"))));
  EXPECT_THAT(tool.run({"inspect", "lib.so", "--all"}).out, testing::ContainsRegex("29 +k0"));
}

TEST_F(BuiltFiles, AllOfAPackageIsInspected) {
  tool.write("a.cu", "__global__ void fast(int* p) { *p = 1; }");
  tool.write("b.cu", "__global__ void slow(int* p) { *p = 2; }");
  run({"embed", "--name=m", "--variant=new:80-:a.cu", "--variant=old:all:b.cu", "--cubin=86", "-o",
       "m.anysm"});
  const auto variants = run({"inspect", "m.anysm"})["variants"];
  EXPECT_THAT(names(variants), ElementsAre("new", "old"));
  EXPECT_THAT(names(variants[1]["inputs"][0]["kernels"]), ElementsAre("_Z4slowPi"));
  EXPECT_THAT(
      tool.run({"inspect", "m.anysm"}).out,
      AllOf(testing::ContainsRegex("source +a.cu"), testing::ContainsRegex("cubin +a.cu +sm_86"),
            HasSubstr("_Z4fastPi"), HasSubstr("_Z4slowPi")));
}

TEST_F(BuiltFiles, WhatWasCompiledApartIsLinked) {
  tool.write(
      "a.cu",
      "__device__ int twice(int);\n__global__ void k(int* p) { *p = twice(*p); }\nint main() {}");
  tool.write("b.cu", "__device__ int twice(int x) { return 2 * x; }");
  make(
      "F='-rdc=true -gencode arch=compute_90,code=[sm_90,compute_90]'; nvcc $F -c a.cu & nvcc $F "
      "-c b.cu; wait;"
      "nvcc $F a.o b.o -o program -L\"$2/lib64\"; ar rc lib.a b.o a.o");
  for (const char* file : {"program", "lib.a"}) {
    const auto answer = run({"check", file, "--arch=75;90"});
    EXPECT_THAT(column(answer, "kernels"), Each("1")) << file;
    EXPECT_THAT(column(answer, "confirmed_by"), ElementsAre("nvJitLink 13.0", "prebuilt")) << file;
  }
  run({"warm", "lib.a", "--arch=75"});
  EXPECT_THAT(column(run({"check", "program", "--arch=75"}), "cached"), ElementsAre("true"));
}

TEST_F(BuiltFiles, EachKernelThatCannotRunIsListedUnderItsReason) {
  std::string text = numbered_kernels(2);
  for (const char* name : {"left", "right"}) {
    text += base::format(
        ".visible .entry {}() {{\n.reg .b32 %r;\nmapa.shared::cluster.u32 %r, %r, 0;\n}}\n", name);
  }
  text.replace(0, text.find(".address"), ".version 8.0\n.target sm_90\n");
  tool.write("some.ptx", text);
  tool.write("none.ptx", text.erase(text.find(".visible"),
                                    text.find(".visible .entry left") - text.find(".visible")));
  const auto answer = run({"check", "some.ptx", "none.ptx", "--arch=86"}, 1);
  EXPECT_THAT(column(answer, "kernels"), ElementsAre("4", "2"));
  for (const auto& result : answer["results"])
    EXPECT_THAT(names(result["refused"]), ElementsAre("left", "right"));
  EXPECT_THAT(tool.run({"check", "some.ptx", "--arch=86"}).out,
              AllOf(HasSubstr("2 of 4"),
                    testing::ContainsRegex(
                        "2 kernels cannot run: it needs sm_90[^\n]*\n +left\n +right\n")));
}

// The sample is from nvcc 13.5: --concat, with cubins for sm_80, sm_90 and sm_100 and PTX for the
// first two.
TEST_F(BuiltFiles, MembersThatArePackedTogetherAreRead) {
  const std::string sample = base::read_file(source_path("tests/formats/concat.fatbin"));
  tool.write("twice.fatbin", sample + sample);
  const auto module = run({"inspect", "twice.fatbin"})["modules"][1];
  EXPECT_THAT(module["cubins"], ElementsAre("sm_80", "sm_90", "sm_100"));
  EXPECT_THAT(module["ptx"], ElementsAre("sm_80", "sm_90"));
  const auto answer = run({"check", "twice.fatbin", "--arch=75;90;100", "--driver=580"});
  EXPECT_THAT(column(answer, "confirmed_by"), ElementsAre("ptxas 13.0", "prebuilt", "prebuilt"));
  EXPECT_THAT(column(answer, "needs_anysm"), ElementsAre("true", "true", "false"));
}

TEST_F(BuiltFiles, ACubinIsInspectedAndAModuleHasEveryFatbinOfItsFile) {
  make_objects();
  make(
      "nvcc -cubin -arch=sm_90 b.cu; nvcc -fatbin -arch=sm_90 a.cu; nvcc -fatbin -arch=sm_90 b.cu; "
      "cat a.fatbin b.fatbin >both.fatbin");
  EXPECT_THAT(run({"inspect", "b.cubin"})["modules"][0]["cubins"], ElementsAre("sm_90"));
  tool.write("m.json", R"({"version": 1, "modules": {"files": "both.fatbin"}})");
  EXPECT_THAT(column(run({"check", "m.json", "--arch=90"}), "kernels"), ElementsAre("2"));
}

TEST_F(BuiltFiles, ARecordedImageOfVersion2Opens) {
  const auto answer = run({"check", source_path("tests/formats/recording_v2"), "--arch=75"});
  EXPECT_THAT(column(answer, "kernels"), ElementsAre("1"));
}

}  // namespace
}  // namespace anysm::test
