#include "cli/inputs/manifest.hpp"

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace anysm::cli {
namespace {

using testing::ElementsAre;

std::string sample_manifest() {
  return base::read_file(test::source_path("tests/formats/manifest_v1.json"));
}

std::string manifest_with(const std::string& members) {
  return R"({"version": 1, "modules": [{"files": "a.cu", )" + members + "}]}";
}

testing::AssertionResult refuses_manifest(const std::string& text, const std::string& phrase,
                                          anysm_status code = ANYSM_ERROR_BAD_INPUT) {
  return test::fails_with([&] { parse_manifest(text, "m.json"); }, code, {"m.json", phrase});
}

TEST(Manifest, TheSampleMultipliesOut) {
  const auto modules = parse_manifest(sample_manifest(), "app/m.json");
  std::vector<std::string> labels;
  labels.reserve(modules.size());
  for (const ManifestModule& module : modules) labels.push_back(module.label);
  ASSERT_THAT(labels, ElementsAre("blur -DRADIUS=1 -DFAST", "blur -DRADIUS=1",
                                  "blur -DRADIUS=2 -DFAST", "blur -DRADIUS=2", "tile_wmma.cu"));
  const spec::Spec& blur = modules[2].spec;
  EXPECT_EQ(blur.inputs.at(0).name, "app/src/blur.cu");
  EXPECT_EQ(blur.inputs.at(1).name, "/opt/lib.ptx");
  EXPECT_THAT(blur.options, ElementsAre("--include-path=app/include", "-DRADIUS=2", "-DEDGE=clamp",
                                        "-DFAST", "-lineinfo", "--include-path=app/more"));
  EXPECT_THAT(blur.instantiations, ElementsAre("fill<int>", "blur<float, 8>", "blur<double, 8>"));
  EXPECT_EQ(blur.flags, (spec::BuildFlags{true, false, true}));
  EXPECT_EQ(modules[2].lookup, fleet::Lookup::listed);
  const spec::Spec& tile = modules[4].spec;
  EXPECT_EQ(tile.variants.at(0).range.lowest.number, 70);
  EXPECT_EQ(tile.variants.at(1).inputs.at(0).name, "app/tile.cu");
  EXPECT_EQ(tile.flags, (spec::BuildFlags{false, true, false}));
  EXPECT_EQ(modules[4].lookup, fleet::Lookup::both);
}

TEST(Manifest, TakesWhatEditorsSave) {
  std::string windows = "\xEF\xBB\xBF// ours\r\n";
  std::string wide = "\xFF\xFE";
  for (const char c : sample_manifest()) {
    windows += c == '\n' ? "\r\n" : std::string(1, c);
    wide += {c, '\0'};
  }
  EXPECT_EQ(parse_manifest(windows, "m.json").size(), 5U);
  EXPECT_EQ(parse_manifest(wide, "m.json").size(), 5U);
}

TEST(Manifest, ErrorsNameThePlace) {
  EXPECT_TRUE(refuses_manifest("{\n\"version\": 1,\n}", "line 3"));
  EXPECT_TRUE(refuses_manifest("[]", "the top level cannot be a list"));
  EXPECT_TRUE(refuses_manifest(R"({"modules": []})", R"(has no "version")"));
  EXPECT_TRUE(refuses_manifest(R"({"version": 2, "later": 1})", "version cannot be 2"));
  EXPECT_TRUE(refuses_manifest(R"({"version": 1, "modules": []})", "modules is an empty list"));
  EXPECT_TRUE(refuses_manifest(R"({"version": 1, "modules": [{}]})", "modules[0] has no input"));
  const std::pair<const char*, const char*> cases[] = {
      {R"("define": {})", R"(modules[0] has the unknown key "define")"},
      {R"("files": "b.cu")", R"("files" is twice)"},
      {R"("lto": "yes")", R"(modules[0].lto cannot be "yes")"},
      {R"("lookup": "all")", "modules[0].lookup cannot be"},
      {R"("defines": ["N=1"])", "modules[0].defines cannot be a list"},
      {R"("defines": {"N=1": 1})", "no macro's name"},
      {R"("defines": {"N": [1, 1.50]})", "modules[0].defines.N[1] cannot be 1.5"},
      {R"("defines": {"N": []})", "modules[0].defines.N is an empty list"},
      {R"("options": "-arch=sm_86")", "modules[0] is wrong"},
      {R"("include_dirs": "src\new")", "include_dirs has a control character"},
      {R"("variants": [{"sms": "new", "files": "b.cu"}])", "variants[0].sms is wrong"},
      {R"("instantiate": [{"template": "k"}])", R"(instantiate[0] has no "arguments")"}};
  for (const auto& [members, phrase] : cases) {
    EXPECT_TRUE(refuses_manifest(manifest_with(members), phrase)) << members;
  }
}

TEST(Manifest, HasLimits) {
  const auto switches = [](int count) {
    std::vector<std::string> lists(count, R"(["-G", ""])");
    return manifest_with(R"("options": [)" + base::join(lists, ",") + "]");
  };
  EXPECT_EQ(parse_manifest(switches(12), "m.json").size(), kMaxCombinations);
  EXPECT_TRUE(refuses_manifest(switches(13), "multiplies out", ANYSM_ERROR_LIMIT));
  EXPECT_TRUE(refuses_manifest(switches(64), "multiplies out", ANYSM_ERROR_LIMIT));
  EXPECT_TRUE(refuses_manifest(switches(7000), "values", ANYSM_ERROR_LIMIT));
  EXPECT_TRUE(refuses_manifest(std::string(100'000, '['), "levels", ANYSM_ERROR_LIMIT));
  EXPECT_TRUE(refuses_manifest(std::string(2 << 20, ' '), "1 MiB", ANYSM_ERROR_LIMIT));
}

TEST(Manifest, DamageIsAlwaysOurOwnError) {
  const std::string sample = sample_manifest();
  int refused = 0;
  for (size_t at = 0; at < sample.size(); ++at) {
    for (const char c : {'"', '[', '0', '\xFF'}) {
      std::string damaged = sample;
      damaged[at] = c;
      try {
        parse_manifest(damaged, "m.json");
      } catch (const base::Error& error) {
        EXPECT_THAT(error.cause(), testing::HasSubstr("m.json"));
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace anysm::cli
