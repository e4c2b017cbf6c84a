#include "base/os/files.hpp"

#include "base/hash.hpp"
#include "base/os/file_calls.hpp"
#include "base/os/mapped_file.hpp"
#include "base/os/sha256.hpp"
#include "base/os/store_files.hpp"
#include "base/path.hpp"
#include "cache/options.hpp"
#include "support/errors.hpp"
#include "support/scoped_env.hpp"

namespace anysm::base {
namespace {

using testing::ElementsAre;

TEST(Paths, TakeEitherSlashDrivesAndShares) {
  EXPECT_EQ(join_path(R"(C:\a\)", R"(b\c.cu)"), "C:/a/b/c.cu");
  EXPECT_EQ(join_path("a", "D:/b"), "D:/b");
  EXPECT_EQ(parent_path(R"(C:\a)"), "C:/");
  EXPECT_EQ(parent_path("C:/"), "C:/");
  EXPECT_EQ(parent_path("a"), ".");
  EXPECT_EQ(parent_path(R"(\\server\share\a)"), "//server/share/");
  EXPECT_EQ(normal_path(R"(\\server\share\a\..\..\b)"), "//server/share/b");
  EXPECT_EQ(normal_path(R"(..\a\.\b\..\c)"), "../a/c");
  EXPECT_EQ(absolute_path(R"(\\?\C:\a)"), "C:/a");
  EXPECT_EQ(file_name("C:k.cu"), "k.cu");
  EXPECT_EQ(extension("a.b\\\xff.CU"), ".cu");
  for (const char* path : {"C:/", R"(c:\a)", R"(\\server\share)"}) EXPECT_TRUE(is_absolute(path));
  for (const char* path : {"C:a", "/a", "a", ""}) EXPECT_FALSE(is_absolute(path)) << path;
  EXPECT_THAT(split_paths(R"(C:\a;;"D:\b c";)"), ElementsAre("C:/a", "D:/b c"));
}

TEST(Paths, MayBeLongAndInAnyLanguage) {
  const TempFolder folder;
  const std::string deep = folder.path() + "/Größe 大小/" + std::string(200, 'a');
  const std::string path = deep + "/" + std::string(100, 'b');
  make_folders(deep);
  write_file(path, "one\r\n\x1a\n");
  EXPECT_EQ(read_file(path), "one\r\n\x1a\n");
  EXPECT_THAT(list_folder(folder.path()), ElementsAre("Größe 大小"));
  EXPECT_THAT(real_path(path + "/../absent"), testing::EndsWith("aaa/absent"));
}

TEST(Files, AreReplacedAndDeletedWhileOpen) {
  const TempFolder folder;
  const std::string path = folder.path() + "/file";
  write_file(path, "first");
  {
    const Descriptor reader = open_file(path, Open::stored_input);
    EXPECT_FALSE(publish(folder.path() + "/draft", path, "second"));
    EXPECT_EQ(read_file(path), "second");
    std::string old;
    EXPECT_TRUE(reader.read_all(old, 100));
    EXPECT_EQ(old, "first");

    const Descriptor second_reader = open_file(path, Open::stored_input);
    EXPECT_FALSE(remove_file(path));
    EXPECT_TRUE(open_file(path, Open::private_draft));
  }
  EXPECT_THAT(list_folder(folder.path()), ElementsAre("file"));
}

TEST(Files, ErrorsNameThePathAndTheCause) {
  const TempFolder folder;
  const std::string gone = folder.path() + "/gone/file";
  EXPECT_TRUE(test::fails_with([&] { read_file(gone); }, ANYSM_ERROR_IO, {gone, "No such file"}));
  EXPECT_TRUE(test::fails_with([&] { MappedFile{gone}; }, ANYSM_ERROR_IO, {gone, "No such file"}));
  EXPECT_TRUE(test::fails_with([&] { write_file(gone, ""); }, ANYSM_ERROR_IO, {gone}));
  EXPECT_TRUE(
      test::fails_with([&] { read_file(folder.path()); }, ANYSM_ERROR_IO, {"not a folder"}));
}

TEST(Files, ATemporaryFolderGoesAway) {
  const test::ScopedEnv unusable("TMP", "C:\\nowhere");
  std::string path;
  {
    const TempFolder folder;
    path = folder.path();
    write_file(path + "/file", "");
  }
  EXPECT_EQ(file_info(path), std::nullopt);
}

TEST(Cache, IsAmongTheLocalApplicationData) {
  const test::ScopedEnv named("ANYSM_CACHE_DIR", std::nullopt);
  const test::ScopedEnv data("LOCALAPPDATA", R"(C:\Users\Zoë\AppData\Local)");
  EXPECT_EQ(cache::Options::from_environment().writable_folder(),
            "C:/Users/Zoë/AppData/Local/anysm");
}

// RFC 4231, test case 2.
TEST(Sha256, GivesThePublishedValue) {
  EXPECT_EQ(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

}  // namespace
}  // namespace anysm::base
