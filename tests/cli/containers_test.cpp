// Folders, archives, wheels and conda packages: nothing in them is passed over in silence.
#include "cli/library_fixture.hpp"

namespace anysm::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Containers : public LibraryFixture {
 protected:
  Containers() {
    write_library("env/lib/libk.so", {fatbin({"80"})});
    make(
        "cp /bin/true env/tool; ln -s libk.so env/lib/libk.so.1; ln -s lib env/lib64; ln -s .. "
        "env/lib/up");
  }

  void make_conda_package() const {
    make("tar cf env.tar env");
    tool.write("pkg-k.tar.zst", base::compress(base::read_file(tool.path("env.tar"))));
    make("python3 -m zipfile -c k.conda pkg-k.tar.zst");
  }
};

TEST_F(Containers, AFolderAndItsPackagesGiveEachLibraryOnce) {
  make_conda_package();
  const auto answer = run({"check", "env", "k.conda", "env/tool", "--arch=80"});
  EXPECT_THAT(column(answer, "module"), ElementsAre("env/lib/libk.so", "k.conda:env/lib/libk.so"));
  EXPECT_THAT(column(run({"check", "env", "k.conda", "--arch=90"}, 1), "verdict"),
              ElementsAre("unsupported", "unsupported"));
  EXPECT_THAT(counts(run({"warm", "env", "k.conda", "--arch=80"})), ElementsAre(0, 2, 0, 0));
  EXPECT_THAT(tool.run({"check", "env/tool", "--arch=80"}).out, HasSubstr("no kernels: 1 file"));
}

TEST_F(Containers, LongAndForeignNamesAreKept) {
  const std::string name = "größe/" + std::string(80, 'x') + '/' + std::string(40, 'y') + "/k.so";
  write_library(name, {fatbin({"80"})});
  make(
      "for f in gnu pax ustar; do tar --format=$f -cf $f.tar größe; done; python3 -m zipfile -c "
      "k.whl größe");
  EXPECT_THAT(
      column(run({"check", "gnu.tar", "pax.tar", "ustar.tar", "k.whl", "--arch=80"}), "module"),
      testing::AllOf(testing::SizeIs(4), Each(testing::EndsWith(':' + name))));
}

TEST_F(Containers, WhatIsHiddenDeeperIsJudged) {
  make(
      "cc -c fatbins.s -o k.o; ar rc k.a k.o; python3 -m zipfile -c static.whl k.a;"
      "python3 -m zipfile -c nested.whl static.whl; python3 -m zipfile -c loose.whl member.cubin");
  std::string stripped = base::read_file(tool.path("env/lib/libk.so"));
  tool.write("no_sections.so", stripped.replace(40, 8, 8, '\0'));
  tool.write("k.dll", std::string("MZ\x90") + std::string(61, '\0') + fatbin({"80"}));
  for (const char* file : {"static.whl", "nested.whl", "loose.whl", "no_sections.so", "k.dll"}) {
    EXPECT_THAT(column(run({"check", file, "--arch=80;90"}, 1), "verdict"),
                ElementsAre("native", "unsupported"))
        << file;
  }
}

TEST_F(Containers, ADllIsNotPromisedTheHooks) {
  tool.write("k.dll", std::string("MZ\x90") + std::string(61, '\0') + fatbin({"ptx80"}));
  EXPECT_THAT(column(run({"check", "k.dll", "--arch=75;90"}, 1), "verdict"),
              ElementsAre("unsupported", "native"));
}

TEST_F(Containers, OneThatIsCutAnywhereDoesNotPass) {
  make_conda_package();
  make(
      "echo 'int a;' | cc -c -x c - -o a.o; echo 'int b;' | cc -c -x c - -o b.o; ar rcs two.a a.o "
      "b.o");
  const std::string archive = base::read_file(tool.path("two.a"));
  const size_t second = archive.rfind("b.o/");
  const std::string tar = base::read_file(tool.path("env.tar"));
  const std::string packed = base::read_file(tool.path("pkg-k.tar.zst"));
  std::string flipped = base::read_file(tool.path("k.conda"));
  flipped[flipped.size() / 2] ^= 1;
  for (const std::string& bytes :
       {archive.substr(0, second), archive.substr(0, second + 30), tar.substr(0, 512),
        packed.substr(0, packed.size() - 9), flipped}) {
    tool.write("cut", bytes);
    EXPECT_EQ(run({"check", "cut", "--arch=80"}, 1)["error"]["code"], "bad_input") << bytes.size();
  }
}

TEST_F(Containers, AWheelsPackageIsCheckedWarmedAndInspected) {
  tool.write("mine/k.cu", kScaleSource);
  run({"embed", "mine/k.cu", "-o", "mine/k.anysm"});
  make("python3 -m zipfile -c mine.whl mine");
  EXPECT_THAT(column(run({"check", "mine.whl", "--arch=Pascal"}), "verdict"),
              ElementsAre("native", "native"));
  run({"warm", "mine.whl", "--arch=86"});
  EXPECT_THAT(column(run({"check", "mine/k.anysm", "--arch=86"}), "cached"), ElementsAre("true"));
  EXPECT_EQ(run({"inspect", "mine.whl"})["packages"][0]["file"], "mine.whl:mine/k.anysm");
}

TEST_F(Containers, UnpackingNeedsRoomAndLeavesNothing) {
  make("python3 -m zipfile -c k.whl env/lib/libk.so; mkdir temporary");
  tool.environment["TMPDIR"] = tool.path("temporary");
  run({"check", "k.whl", "--arch=80"});
  EXPECT_THAT(base::list_folder(tool.path("temporary")), testing::IsEmpty());
  tool.environment["TMPDIR"] = tool.path("absent");
  EXPECT_THAT(column(run({"check", "k.whl", "--arch=80"}, 1), "fix"),
              ElementsAre(HasSubstr("TMPDIR")));
}

TEST_F(Containers, ALongReportKeepsTheWorstRows) {
  make("for i in $(seq 60); do cp env/lib/libk.so env/a$i.so; done");
  write_library("env/z.so", {fatbin({"90"})});
  const std::string text = tool.run({"check", "env", "--arch=80"}).out;
  EXPECT_THAT(text, testing::ContainsRegex("env/z.so +1 +sm_80 +any +unsupported"));
  EXPECT_LE(std::ranges::count(text, '\n'), 40) << text;
}

}  // namespace
}  // namespace anysm::test
