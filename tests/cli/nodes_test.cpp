// What `warm` made, as the nodes of a fleet find it. A process keeps the driver that it saw first,
// so each kind of node is a process of its own.
#include <anysm/anysm.hpp>

#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

#include "cli/fleet_fixture.hpp"
#include "cli/inputs/fleet.hpp"
#include "fake_driver/control.hpp"
#include "support/sanitizers.hpp"
#include "support/servers.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;

class FleetNodes : public FleetFixture {
 protected:
  using Settings = decltype(Options::settings);

  /// The exit status of `body` on a machine with this GPU.
  static int on_node(const arch::Target& gpu, const std::function<int()>& body) {
    return Child([&] {
             fake::reset(
                 {{{"GPU", gpu.sm.number}}, gpu.driver->major * 1000 + gpu.driver->minor * 10});
             return body();
           })
        .wait();
  }
  /// Gives the number of compiles, by anysm or by the driver.
  static int launch(const Settings& settings, const std::function<void(Runtime&)>& program) {
    Runtime jit({settings});
    program(jit);
    return static_cast<int>(jit.counters().compiles);
  }
  Settings production(const std::string& read_only) const {
    return {{"ANYSM_TOOLKITS", "none"},
            {"ANYSM_CACHE_ONLY", "1"},
            {"ANYSM_CACHE_DIR", "none"},
            {"ANYSM_CACHE_READ_ONLY", tool.path(read_only)}};
  }
  void use_both_modules(Runtime& jit) const {
    jit.load_file(sums)
        .kernel<float*, float*, unsigned>("sum_squares")
        .launch(cover(3), nullptr, nullptr, 3);
    jit.load_file(scale).kernel<float*>("scale<float>").launch(grid(1, 32), nullptr);
  }

  const std::string scale = tool.write("scale.cu", kScaleSource);
  const std::vector<cli::FleetRow> rows = cli::parse_fleet(base::read_file(fleet), fleet);
  const arch::Target hopper{{90}, arch::Cuda{13, 0}};
  const arch::Target turing{{75}, arch::Cuda{12, 2}};
};

TEST_F(FleetNodes, EveryRowRunsFromAnImportedBundle) {
  install({13, 12, 11});
  const Words words{"warm", sums, scale, "--kernel=scale<float>", "--fleet", fleet};
  EXPECT_THAT(counts(run(words)), ElementsAre(18, 0, 8, 0));
  run({"cache", "export", "all.bundle"});
  run({"cache", "import", "all.bundle", "--dir", "image", "--share"});
  run({"cache", "clear"});
  for (const cli::FleetRow& row : rows) {
    const int by_driver = row.target.driver->major < 11 ? 2 : 0;  // no compiler here serves those
    const auto node = [&] {
      const int compiles =
          launch(production("image"), [&](Runtime& jit) { use_both_modules(jit); });
      const auto loads = fake::loads();
      const auto from_ptx =
          std::count_if(loads.begin(), loads.end(), [](const auto& load) { return load.is_ptx; });
      return fake::launches().size() == 2 && from_ptx == compiles ? compiles : 50;
    };
    EXPECT_EQ(on_node(row.target, node), by_driver) << row.target.describe();
  }
}

TEST_F(FleetNodes, TwoHundredCompileNothingThoughAThirdOfTheAnswersAre503) {
  SKIP_IF_SANITIZED("the processes would take too much memory");
  install({13});
  const MoodyStore store;
  tool.environment["ANYSM_REMOTE"] = store.url("/flaky");
  tool.environment["ANYSM_REMOTE_WRITE"] = "1";
  run({"warm", sums, scale, "--kernel=scale<float>", "--arch=90"});
  const Settings settings{{"ANYSM_TOOLKITS", toolkit_root(13)},
                          {"ANYSM_CACHE_DIR", "none"},
                          {"ANYSM_REMOTE", store.url("/flaky")},
                          {"ANYSM_REMOTE_TIMEOUT", "60"}};  // the nodes share this machine's cores
  std::list<Child> nodes;
  for (int i = 0; i < 200; ++i) {
    nodes.emplace_back([&] {
      fake::reset({{{"GPU", 90}}, 13000});
      return launch(settings, [&](Runtime& jit) { use_both_modules(jit); });
    });
  }
  for (Child& node : nodes) EXPECT_EQ(node.wait(), 0);
  EXPECT_THAT(store.requests(), testing::Contains("GET 503").Times(testing::Gt(100)));
}

TEST_F(FleetNodes, NativeIsThisMachinesGpus) {
  tool.environment["LD_LIBRARY_PATH"] = build_path("lib/fake_driver");
  tool.environment["ANYSM_FAKE_DRIVER"] = "gpu=61 Old;gpu=86 New;gpu=86 New";
  EXPECT_THAT(column(run({"check", sums, "--arch=native"}), "arch"), ElementsAre("sm_61", "sm_86"));
}

TEST_F(FleetNodes, ARecordingIsReplayedForAnotherGpu) {
  const auto program = [](Runtime& jit) {
    jit.load_ptx(numbered_kernels(2)).untyped_kernel("k1");
    const Module made = jit.load(Spec()
                                     .source(std::string("#include \"f.h\"\n") + kScaleSource)
                                     .header("f.h", "#define FACTOR 7"));
    made.untyped_kernel("scale<double>");
    made.untyped_kernel("zero");
  };
  const Settings recording{{"ANYSM_TOOLKITS", toolkit_root(13)},
                           {"ANYSM_CACHE_DIR", "none"},
                           {"ANYSM_RECORD", tool.path("asked")}};
  EXPECT_LT(on_node(hopper, [&] { return launch(recording, program); }), 10);
  EXPECT_EQ(base::list_folder(tool.path("asked")).size(), 3U);

  install({12});
  EXPECT_THAT(counts(run({"warm", "asked", "--arch=75"})), ElementsAre(3, 0, 0, 0));
  EXPECT_EQ(on_node(turing, [&] { return launch(production("cache"), program); }), 0);
  EXPECT_THAT(column(run({"check", "asked", "--arch=75", "--no-toolkit"}), "cached"),
              testing::Each("true"));
}

TEST_F(FleetNodes, AManifestHitsWhetherTheProgramListsItsTemplatesOrNot) {
  install({12});
  tool.write("m.json",
             R"({"version": 1, "modules": {"files": "scale.cu", "defines": {"FACTOR": [3, 4]},
      "options": "--use_fast_math", "instantiate": {"template": "scale", "arguments": [["int", "float"]]}}})");
  EXPECT_THAT(counts(run({"warm", "m.json", "--arch=75"})), ElementsAre(2, 0, 0, 0));
  const auto program = [&](Runtime& jit) {
    Spec spec;
    spec.file(scale).define("FACTOR=4").option("--use_fast_math");
    jit.load(spec).untyped_kernel("scale<int>");
    jit.load(spec).untyped_kernel("zero");
    jit.load(spec.instantiate("scale<int>").instantiate("scale<float>"))
        .untyped_kernel("scale<float>");
  };
  EXPECT_EQ(on_node(turing, [&] { return launch(production("cache"), program); }), 0);
}

TEST_F(FleetNodes, TwoHundredStartFromOneRemoteStoreAndCompileNothing) {
  if (!Nginx::missing().empty()) GTEST_SKIP() << Nginx::missing();
  const Nginx server;
  install({13, 12});
  tool.environment["ANYSM_REMOTE"] = server.http("/open");
  tool.environment["ANYSM_REMOTE_WRITE"] = "1";
  tool.environment["ANYSM_REMOTE_TIMEOUT"] = "60";
  run({"warm", sums, scale, "--kernel=scale<float>", "--arch=75,90", "--strict"});

  // Each has compilers and may use them, so only the counters show whether it had to.
  const auto hundred_nodes = [&](const std::string& rack) {
    std::atomic<int> next = 0;
    std::atomic<int> compiled_nothing = 0;
    std::vector<std::thread> threads(20);
    for (std::thread& thread : threads) {
      thread = std::thread([&] {
        for (int node = next++; node < 100; node = next++) {
          const Settings own{{"ANYSM_TOOLKITS", toolkit_root(12)},
                             {"ANYSM_CACHE_DIR", tool.path(base::format("{}{}", rack, node))},
                             {"ANYSM_REMOTE", server.http("/readable")},
                             {"ANYSM_REMOTE_TIMEOUT", "60"}};
          if (launch(own, [&](Runtime& jit) { use_both_modules(jit); }) == 0) ++compiled_nothing;
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    return compiled_nothing.load();
  };
  const Words before = server.requests();
  EXPECT_EQ(on_node(hopper, [&] { return hundred_nodes("hopper"); }), 100);
  EXPECT_EQ(on_node(turing, [&] { return hundred_nodes("turing"); }), 100);
  const auto fetched = [](const Words& requests) {
    return std::count(requests.begin(), requests.end(), "GET 200");
  };
  EXPECT_EQ(fetched(server.requests()) - fetched(before), 400);
}

TEST_F(FleetNodes, StoredSamplesStillOpen) {
  const auto answer = run({"check", source_path("tests/formats/package_v1.anysm"),
                           source_path("tests/formats/recording_v1"), "--arch=61"});
  EXPECT_THAT(column(answer, "verdict"), ElementsAre("fallback", "native"));
  EXPECT_THAT(column(answer, "module")[1], testing::StartsWith("sum_squares_sm61.ptx ("));
  tool.write("empty/notes.txt", "x");
  EXPECT_EQ(run({"check", "empty", "--arch=61"}, 1)["error"]["code"], "bad_input");
}

}  // namespace
}  // namespace anysm::test
