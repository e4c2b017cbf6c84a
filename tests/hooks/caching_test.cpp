// How the hooks use the cache, on the fake driver.
#include <thread>

#include "cache/upkeep.hpp"
#include "hooks/program.hpp"

namespace anysm::hooks {

extern "C" Result cuModuleLoad(cuda::Module*, const char*);

namespace {

using testing::HasSubstr;
using testing::Not;

using HooksCache = HookedProgram;

TEST_F(HooksCache, WarmedFromTheFileOrARecordingServesWithNoCompiler) {
  allow_code_from_elsewhere();
  std::string text = module_text().substr(0, module_text().rfind(".visible .entry"));
  const std::string stateless =
      ".version 8.0\n.target sm_90\n.address_size 64\n" +
      text.substr(text.find(".visible .entry plain"),
                  text.find(".visible .entry counts") - text.find(".visible .entry plain"));
  const std::vector<std::string> images{fatbin_of_ptx(text), fatbin_of_ptx(stateless)};
  const auto program = [&] {
    for (const std::string& image : images) function(load(image), "other");
    EXPECT_THAT(loads(), testing::Each(HasSubstr("cubin")));
  };
  base::write_file(path("both.fatbin"), images[0] + images[1]);
  settings["ANYSM_RECORD"] = path("asked");
  run(hopper, program);
  EXPECT_EQ(base::file_info(path("asked/") + base::list_folder(path("asked")).at(0))->permissions,
            0600);
  settings["ANYSM_TOOLKITS"] = "none";
  settings["ANYSM_CACHE_ONLY"] = "1";
  for (const char* input : {"both.fatbin", "asked"}) {
    tool("cache clear");
    EXPECT_THAT(run(pascal,
                    [&] {
                      cuda::Module module = nullptr;
                      EXPECT_EQ(cuModuleLoadData(&module, images[0].c_str()), cuda::kNoImageForGpu);
                    }),
                HasSubstr("anysm warm"));
    tool(base::format("warm {} --arch 61 --driver 535", input));
    EXPECT_THAT(run(pascal, program), Not(HasSubstr("no cache")));
  }
}

TEST_F(HooksCache, ServesAFileThatTheProgramLoadsByItsPath) {
  allow_code_from_elsewhere();
  const std::string text =
      ".version 7.0\n.target sm_80\n.address_size 64\n"
      ".visible .entry k() { ret; }\n.visible .entry other() { ret; }\n";
  base::write_file(path("k.ptx"), text);
  base::write_file(path("k.fatbin"), fatbin_of_ptx(text));
  const auto loading = [&](const char* file) {
    return [=, this] {
      cuda::Module module = nullptr;
      ASSERT_EQ(cuModuleLoad(&module, path(file).c_str()), 0);
      function(module, "k");
      EXPECT_THAT(loads(), testing::Each(HasSubstr("cubin")));
    };
  };
  settings["ANYSM_RECORD"] = path("asked");
  run(pascal, loading("k.ptx"));
  settings["ANYSM_CACHE_ONLY"] = "1";
  for (const auto& [warmed, file] :
       {std::pair("asked", "k.ptx"), {"k.ptx", "k.ptx"}, {"k.fatbin", "k.fatbin"}}) {
    tool("cache clear");
    tool(base::format("warm {} --arch 61 --driver 535", warmed));
    EXPECT_THAT(run(pascal, loading(file)), Not(HasSubstr("no cache"))) << warmed;
  }
}

TEST_F(HooksCache, AnEntryThatTheDriverRefusesIsBuiltAgain) {
  run(pascal, [&] { function(load(module_text()), "plain"); });
  settings["ANYSM_LOG"] = "info";
  const std::string printed = run(pascal, [&] {
    cuda::Module module = load(module_text());
    fake::fail_call("cuLibraryLoadData", 1, cuda::kInvalidImage);
    function(module, "plain");
    EXPECT_EQ(loads().back(), "sm_61 cubin: plain");
  });
  EXPECT_THAT(printed, HasSubstr("rebuilding"));
}

TEST_F(HooksCache, GetsALargeNeighbourWhileALookUpWaits) {
  std::string text = ".version 8.0\n.target sm_90\n.address_size 64\n";
  for (const char* name : {"first", "second"}) {
    text += base::format(".visible .entry {}() {{ .reg .b32 r; .reg .b64 d;\n", name);
    for (int at = 0; at < 2000; ++at) text += "ld.volatile.u32 r, [d];\n";
    text += "}\n";
  }
  settings["ANYSM_JOBS"] = "2";
  run(pascal, [&] {
    cuda::Module module = load(text);
    function(module, "first");
    EXPECT_EQ(loads().back(), "sm_61 cubin: first");
    // The list of kernels, the module without any, and the two kernels.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (cache::stats(path("cache")).entries < 4 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  });
  settings["ANYSM_CACHE_ONLY"] = "1";
  run(pascal, [&] { function(load(text), "second"); });
}

}  // namespace
}  // namespace anysm::hooks
