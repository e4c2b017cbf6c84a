#include "cli/tool.hpp"
#include "support/cache_fixture.hpp"

namespace anysm::cli {
namespace {

using testing::HasSubstr;

class CacheCommands : public test::CacheFixture {
 protected:
  CacheCommands() {
    tool.environment["ANYSM_CACHE_DIR"] = folder;
    cache::Cache cache = open_cache();
    int number = 0;
    for (const char* target : {"sm_61", "sm_90", "sm_90a"}) {
      cache.put(test::numbered_key(number), test::numbered_entry(number, 1000, target));
      ++number;
    }
  }
  nlohmann::json json_of(std::vector<std::string> words, int status = 0) {
    words.insert(words.begin(), "cache");
    words.emplace_back("--json");
    const test::ToolRun run = tool.run(words);
    EXPECT_EQ(run.status, status) << run;
    return run.json;
  }

  test::Tool tool;
};

TEST_F(CacheCommands, StatsShowTheSettingsWithoutSecrets) {
  tool.environment["ANYSM_CACHE_MAX_SIZE"] = "1M";
  tool.environment["ANYSM_REMOTE"] = "https://me:hush@store.invalid/kernels";
  nlohmann::json stats = json_of({"stats"});
  EXPECT_EQ(stats["entries"], 3);
  EXPECT_EQ(stats["max_size"], 1 << 20);
  EXPECT_EQ(stats["remote"], "https://store.invalid/kernels");
  EXPECT_THAT(tool.run({"cache", "stats"}).out, HasSubstr("24.0 KiB of 1.0 MiB"));
}

TEST_F(CacheCommands, ListSurvivesAnyName) {
  cache::Entry odd = test::numbered_entry(7);
  odd.name = "caf\xe9 \"\n.cu";
  open_cache().put(odd.key, odd);
  nlohmann::json entries = json_of({"list"})["entries"];
  ASSERT_EQ(entries.size(), 4U);
  const auto found = std::find_if(entries.begin(), entries.end(), [&](const nlohmann::json& entry) {
    return entry["key"] == odd.key.digest().hex();
  });
  ASSERT_NE(found, entries.end());
  EXPECT_EQ((*found)["name"], "caf\xef\xbf\xbd \"\n.cu");
  EXPECT_EQ((*found)["fields"][0]["value"], "7");
  EXPECT_EQ(base::split(tool.run({"cache", "list"}).out, "\n").size(), 5U);
}

TEST_F(CacheCommands, VerifyFailsWithItsResultsAndRepairs) {
  EXPECT_EQ(json_of({"verify"})["sound"], 3);
  base::write_file(entry_path(0), base::read_file(entry_path(1)));
  nlohmann::json failed = json_of({"verify"}, 1);
  EXPECT_EQ(failed["error"]["code"], "bad_input");
  EXPECT_EQ(failed["sound"], 2);
  EXPECT_EQ(failed["problems"][0]["path"], entry_path(0));
  EXPECT_EQ(json_of({"verify", "--repair"})["removed"], 1);
  EXPECT_EQ(json_of({"verify"})["damaged"], 0);
}

TEST_F(CacheCommands, PruneAndClear) {
  EXPECT_EQ(json_of({"prune", "--max-age", "1"})["removed"], 0);
  json_of({"prune", "--max-size", "lots"}, 2);
  EXPECT_EQ(json_of({"prune", "--max-size", "4K"})["removed"], 2);
  EXPECT_EQ(json_of({"clear"})["removed"], 1);
  EXPECT_EQ(json_of({"stats"})["size"], 0);
}

TEST_F(CacheCommands, ABundleFilteredBySmBecomesASharedFolder) {
  EXPECT_EQ(json_of({"export", "all"})["entries"], 3);
  EXPECT_EQ(json_of({"export", "hopper", "--arch", "9.0"})["entries"], 2);
  EXPECT_EQ(json_of({"import", "all", "--arch", "61", "--dir", "pascal"})["added"], 1);
  EXPECT_EQ(json_of({"import", "hopper", "--dir", "image/kernels", "--share"})["added"], 2);
  options.folder = "none";
  options.read_only = {tool.path("image/kernels")};
  EXPECT_TRUE(open_cache().get(test::numbered_key(2)));
  EXPECT_FALSE(open_cache().get(test::numbered_key(0)));
  for (const cache::OwnFile& file : cache::stored_files(options.read_only[0])) {
    EXPECT_EQ(file.info.permissions, 0644U);
  }
  EXPECT_EQ(json_of({"share"})["entries"], 3);
}

TEST_F(CacheCommands, WhatCannotBeDoneIsStatusOne) {
  EXPECT_EQ(json_of({"import", "absent\xff"}, 1)["error"]["code"], "io");
  EXPECT_EQ(json_of({"import", tool.write("text", "hello")}, 1)["error"]["code"], "bad_input");
  EXPECT_EQ(json_of({"export", "absent/bundle"}, 1)["error"]["code"], "io");
  tool.environment["ANYSM_CACHE_DIR"] = "none";
  EXPECT_THAT(json_of({"clear"}, 1)["error"].value("message", ""), HasSubstr("--dir"));
}

}  // namespace
}  // namespace anysm::cli
