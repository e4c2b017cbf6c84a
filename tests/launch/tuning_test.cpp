// The tuner, with a function of the host's in place of each kernel.
#include <array>
#include <cmath>
#include <cstring>

#include "launch/agreement.hpp"
#include "launch/fixture.hpp"
#include "spec/tuning.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kTunedSource =
    "static_assert(BLOCK != 96);\n"
    "template <class T> __global__ void __launch_bounds__(512) add(T* y) { y[threadIdx.x] += "
    "BLOCK; }";

class Tuner : public FakeGpu {
 protected:
  Tuner() { start({}); }

  // The best block that is right is 256. That of 512 is quicker, and wrong.
  void start(const fake::Machine& machine) {
    use(machine);
    fake::run_kernels_with([this](const fake::Launch& launch) {
      float* y = nullptr;
      std::memcpy(&y, launch.arguments[0].data(), sizeof y);
      const unsigned block = launch.block[0];
      *y += block == 512 ? 2 : 1;
      ++launches_[block];
      return block == 7 ? -1 : 1024.0 / block;
    });
  }

  Tuning blocks(std::initializer_list<int> values = {64, 96, 256, 32, 1024, 512, 128}) {
    return Tuning().define("BLOCK", values).output(y_.data(), y_.size());
  }

  Tuned<float*> tune(const Tuning& tuning, bool measures = true, const SettingMap& settings = {}) {
    const Tuned<float*>::Run run = [&](const Kernel<float*>& add, const Defines& defines) {
      add.launch(grid(1, defines.number("BLOCK")), y_.data());
    };
    return runtime(settings).tune<float*>(Spec().source(source_), "add", tuning,
                                          measures ? run : nullptr);
  }

  std::string outcome(const Tuning& tuning, bool measures = true, const SettingMap& settings = {}) {
    const Tuned<float*> tuned = tune(tuning, measures, settings);
    return tuned.defines.at("BLOCK") + ' ' + tuned.origin;
  }

  std::string source_ = kTunedSource;
  std::array<float, 2> y_{5, 6};
  std::map<unsigned, int> launches_;
};

TEST_F(Tuner, KeepsTheFastestThatBuildsFitsAndAgreesAndLeavesTheDataAlone) {
  EXPECT_EQ(outcome(blocks(), true, {{"ANYSM_RECORD", path("recorded")}}), "256 measured");
  EXPECT_THAT(y_, ElementsAre(5, 6));
  EXPECT_LE(launches_[32], 2);
  EXPECT_GE(launches_[256], 5);
  EXPECT_THAT(warnings(),
              ElementsAre(HasSubstr("BLOCK=512: its outputs differ from those with BLOCK=64")));
  EXPECT_EQ(base::list_folder(path("recorded")).size(), 1);
  EXPECT_EQ(fake::live().allocations, 1);  // the one that marks the context
}

TEST_F(Tuner, StoresItsChoiceByGpuCodeAndSize) {
  EXPECT_EQ(outcome(blocks(), false), "64 default");
  EXPECT_TRUE(launches_.empty());
  tune(blocks());
  launches_.clear();
  EXPECT_EQ(outcome(blocks(), true, {{"ANYSM_CACHE_ONLY", "1"}}), "256 stored");
  EXPECT_EQ(outcome(blocks(), false), "256 stored");
  EXPECT_TRUE(launches_.empty());
  EXPECT_EQ(outcome(blocks().again()), "256 measured");
  EXPECT_EQ(outcome(blocks().size("1024"), false), "64 default");
  EXPECT_EQ(outcome(blocks().where([](const Defines& one) { return one.number("BLOCK") < 200; })),
            "128 measured");
  source_ += ' ';
  EXPECT_EQ(outcome(blocks(), false), "64 default");
  source_ = kTunedSource;
  start({{{"Another", 90}}});
  EXPECT_EQ(outcome(blocks(), false), "64 default");
}

TEST_F(Tuner, FileServesOtherGpusWithTheNearestChoiceThatBuilds) {
  source_ = "static_assert(BLOCK < 256 || __CUDA_ARCH__ < 1000);\n" + source_;
  const std::string file = path("add.tuning");
  tune(blocks().file(file));
  start({{{"Turing", 75}}});
  tune(blocks({64, 128}).file(file));
  EXPECT_THAT(base::read_file(file),
              testing::AllOf(HasSubstr("[add]\ngpu = Turing\nsm = sm_75\n"),
                             HasSubstr("define BLOCK = 256\ndefault BLOCK = 64\n")));
  for (const auto& [sm, expected] :
       {std::pair(70, "128 nearest"), {89, "256 nearest"}, {120, "128 nearest"}}) {
    start({{{"Unknown", sm}}});
    EXPECT_EQ(outcome(blocks().file(file), false), expected) << sm;
  }
  EXPECT_EQ(outcome(blocks({32}).file(file), false), "32 default");
  source_ += ' ';
  EXPECT_EQ(outcome(blocks().file(file), false), "64 default");
}

TEST_F(Tuner, FaultNamesItsValues) {
  EXPECT_TRUE(throws(
      [&] {
        tune(blocks({64, 7}));
      },
      ANYSM_ERROR_LAUNCH, {"'add' with BLOCK=7 faulted"}));
}

TEST_F(Tuner, FirstThatRunsIsTheReference) {
  EXPECT_EQ(outcome(blocks({96, 1024, 64, 512})), "64 measured");
  EXPECT_TRUE(throws(
      [&] {
        tune(blocks({96, 1024}));
      },
      ANYSM_ERROR_COMPILE, {"no candidate", "static assertion"}));
}

TEST_F(Tuner, RefusesWhatItCouldNotUndoOrJudge) {
  const auto refuses = [&](const Tuning& tuning, const char* phrase) {
    return throws([&] { tune(tuning); }, ANYSM_ERROR_INVALID_ARGUMENT, {phrase});
  };
  EXPECT_TRUE(refuses(Tuning().define("BLOCK", {64}), "parameter 1 (float*)"));
  EXPECT_TRUE(launches_.empty());
  EXPECT_TRUE(refuses(Tuning().define("BLOCK", {64}).scratch(y_.data(), sizeof y_), "no outputs"));
  EXPECT_TRUE(refuses(Tuning().define("BLOCK", {"64\n[x]"}), "one line"));
  EXPECT_TRUE(refuses(blocks().define("BLOCK", {1}), "twice"));
  EXPECT_TRUE(refuses(blocks().where([](const Defines&) { return false; }), "no combination"));
  fake::run_kernels_with([](const fake::Launch&) { return 1.0; });
  EXPECT_TRUE(refuses(blocks(), "changed no data"));
  EXPECT_THAT(y_, ElementsAre(5, 6));
}

TEST_F(Tuner, HostsExceptionComesThroughWithTheDataPutBack) {
  const auto run = [&](const Kernel<float*>& add, const Defines&) {
    add.launch(grid(1, 64), y_.data());
    throw std::domain_error("mine");
  };
  EXPECT_THROW(runtime().tune<float*>(Spec().source(source_), "add", blocks(), run),
               std::domain_error);
  EXPECT_THAT(y_, ElementsAre(5, 6));
}

TEST(Choices, AreReadAsPeopleSaveThemAndWrongLinesAreNamed) {
  const std::string text =
      "[k< int >]\r\n gpu=A\r\nsm = 8.6\r\ncode = b a\r\n# note\r\ndefine\tN = x == 1\r\ndefault N "
      "=\r\n";
  const std::string clean = spec::write_choices(spec::read_choices("\xef\xbb\xbf" + text, "f"));
  EXPECT_EQ(clean,
            "# anysm tuning 1\n\n[k<int>]\ngpu = A\nsm = sm_86\ncode = a b\ndefine N = x == "
            "1\ndefault N = \n");
  EXPECT_EQ(spec::write_choices(spec::read_choices(clean, "f")), clean);
  for (const auto& [bad, phrase] : {std::pair("[k]\ngpu = A\n<<<<<<< HEAD", "f:3"),
                                    {"[k]\ngpu = A", "lacks"},
                                    {"# anysm tuning 2", "later release"},
                                    {"int x;", "[KERNEL]"}}) {
    const std::string given = bad;
    EXPECT_TRUE(
        fails_with([&] { spec::read_choices(given, "f"); }, ANYSM_ERROR_BAD_INPUT, {phrase}));
  }
}

template <class Number>
bool agree(std::vector<Number> a, std::vector<Number> b, launch::Element element,
           double tolerance = 0) {
  const auto bytes = [](const std::vector<Number>& all) {
    return std::string_view(reinterpret_cast<const char*>(all.data()), all.size() * sizeof(Number));
  };
  return launch::outputs_agree(bytes(a), bytes(b), element, tolerance);
}

TEST(Agreement, AllowsRoundingAndNothingElse) {
  const launch::Element f32{launch::kFloat, 32};
  EXPECT_TRUE(agree<float>({100, 0, NAN, INFINITY}, {100.001F, 1e-5F, -NAN, INFINITY}, f32));
  EXPECT_FALSE(agree<float>({100, 0}, {100, 0.1F}, f32));
  EXPECT_TRUE(agree<float>({100, 0}, {100, 0.1F}, f32, 0.01));
  EXPECT_FALSE(agree<float>({1}, {NAN}, f32));
  EXPECT_FALSE(agree<float>({INFINITY}, {1}, f32));
  EXPECT_FALSE(agree<float>({1}, {1, 1}, f32));
  EXPECT_FALSE(agree<int>({1000000}, {1000001}, {launch::kInt, 32}));
  EXPECT_TRUE(agree<uint16_t>({0x3c00, 0x0400}, {0x3c01, 0x03ff}, {launch::kFloat, 16}));
  EXPECT_FALSE(agree<uint16_t>({0x3c00}, {0x3c40}, {launch::kFloat, 16}));
  EXPECT_TRUE(agree<uint16_t>({0x3f80}, {0x3f7f}, {launch::kBfloat, 16}));
  EXPECT_FALSE(agree<uint16_t>({0x3f80}, {0xbf80}, {launch::kBfloat, 16}));
}

}  // namespace
}  // namespace anysm::test
