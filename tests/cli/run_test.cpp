// `anysm run` and the library to link: that they get between a program and its driver, however it
// finds that, and change nothing else.
#include <csignal>

#include "base/path.hpp"
#include "cli/fleet_fixture.hpp"
#include "support/sanitizers.hpp"
#include "support/shell.hpp"

namespace anysm::test {
namespace {

using testing::HasSubstr;

// Prints who answers for a hooked function and for another one, and what cuInit says.
constexpr const char* kFinder = R"(
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
static const char* owner(void* address) {
  Dl_info info;
  if (!dladdr(address, &info)) return "nobody";
  return strstr(info.dli_fname, "hooks") ? "hooks" : "driver";
}
int main(int count, char** words) {
  void* driver = RTLD_DEFAULT;
  for (int i = 1; i < count; ++i) {
    driver = words[i][0] == '+' ? dlmopen(LM_ID_NEWLM, words[i] + 1, RTLD_NOW) : dlopen(words[i], RTLD_NOW);
    if (!driver) return puts("no driver"), 0;
  }
  int (*init)(unsigned) = dlsym(driver, "cuInit");
  printf("%s %s %d\n", owner(dlsym(driver, "cuModuleLoadData")), owner(dlsym(driver, "cuMemAlloc_v2")), init(0));
})";

class RunCommand : public FleetFixture {
 protected:
  RunCommand() { tool.write("find.c", kFinder); }

  void build(const std::string& flags) const {
    shell(tool.path("."), base::format("D='{}'; L='{}'; cc find.c -o find -ldl {}", drivers,
                                       build_path("lib"), flags));
  }
  std::string run_found(Words words) const {
    words.insert(words.begin(), {"run", "./find"});
    const ToolRun ran = tool.run(words);
    return ran.out + ran.err;
  }
  std::string alone(const std::string& command) const {
    shell(tool.path("."), base::format("LD_LIBRARY_PATH='{}' {} >printed 2>&1", drivers, command));
    return base::read_file(tool.path("printed"));
  }

  const std::string drivers = build_path("lib/fake_driver");
  const std::string hooked = "hooks driver 0\n";
};

TEST_F(RunCommand, GetsBetweenHoweverTheDriverIsFound) {
  SKIP_IF_SANITIZED("the program has no sanitizer");
  build("-Wl,--enable-new-dtags,-rpath,\"$D\"");
  for (const std::string& name :
       Words{"libcuda.so.1", "libcuda.so", drivers + "/libcuda.so.1", "+libcuda.so.1"}) {
    EXPECT_EQ(run_found({name}), hooked) << name;
  }
  EXPECT_EQ(run_found({"libcuda.so", drivers + "/libcuda.so.1", "libcuda.so.1"}), hooked);
  EXPECT_EQ(run_found({tool.path("libcuda.so.1")}), "no driver\n");
  build("-L\"$D\" -Wl,--no-as-needed,-rpath,\"$D\" -lcuda");
  EXPECT_EQ(run_found({}), hooked);
  EXPECT_EQ(alone("./find"), "driver driver 0\n");
}

TEST_F(RunCommand, AProgramOrALibraryThatLinksTheHooksNeedsNoCommand) {
  SKIP_IF_SANITIZED("the program has no sanitizer");
  const std::string link = "-L\"$L\" -Wl,--no-as-needed,-rpath,\"$L\" -lanysm_hooks";
  build("-L\"$D\" -Wl,--no-as-needed -lcuda " + link);
  EXPECT_EQ(alone("./find"), hooked);
  EXPECT_EQ(alone(base::format("'{}' run ./find", build_path("bin/anysm"))), hooked);
  build("; cc -shared -o plugin.so -x c /dev/null " + link);
  EXPECT_EQ(alone("./find ./plugin.so libcuda.so.1"), hooked);
  EXPECT_EQ(alone("./find ./plugin.so libcuda.so"), hooked);
  build("; cc -shared -o user.so -x c /dev/null -L\"$D\" -Wl,--no-as-needed -lcuda");
  EXPECT_EQ(alone("./find ./plugin.so ./user.so"), hooked);
  EXPECT_EQ(
      alone(base::format("'{}' run ./find ./plugin.so libcuda.so.1", build_path("bin/anysm"))),
      hooked);
  EXPECT_THAT(alone("./find libcuda.so.1 ./plugin.so libcuda.so.1"),
              HasSubstr("was loaded before them"));
}

TEST_F(RunCommand, PassesOnArgumentsStatusAndSignals) {
  const Words words{"run", "sh",     "-c", "printf '<%s>' \"$@\"; exit 7", "-", "", "[a,b]",
                    "--",  "--help", "a b"};
  const ToolRun ran = tool.run(words);
  EXPECT_EQ(ran.status, 7);
  EXPECT_EQ(ran.out + ran.err, "<><[a,b]><--><--help><a b>");
  EXPECT_EQ(tool.run({"run", "--", "sh", "-c", "kill -TERM $$"}).status, -SIGTERM);
}

TEST_F(RunCommand, PassesOnOtherAuditors) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "another auditor leaves the tool's ThreadSanitizer no thread-local storage";
#endif
  tool.write("other.c", "unsigned la_version(unsigned version) { return version; }");
  shell(tool.path("."), "cc -shared other.c -o other.so");
  tool.environment["LD_AUDIT"] = tool.path("other.so");
  EXPECT_THAT(
      base::split(tool.run({"run", build_path("bin/anysm"), "run", "printenv", "LD_AUDIT"}).out,
                  ":"),
      testing::ElementsAre(tool.path("other.so"),
                           testing::StartsWith(base::real_path(build_path("lib")))));
}

TEST_F(RunCommand, LinkedHooksWorkWithEveryLinkerAndLeaveTheEnvironmentAlone) {
  SKIP_IF_SANITIZED("the program has no sanitizer");
  tool.write(
      "first.c",
      "#include <stdio.h>\n#include <stdlib.h>\n__attribute__((constructor)) void first(void) "
      "{ puts(getenv(\"LD_AUDIT\") ? \"leaked\" : \"once\"); fflush(stdout); }");
  shell(tool.path("."), "cc -shared -fPIC first.c -o libfirst.so");
  for (const char* linker : {"bfd", "gold", "lld", "mold"}) {
    build(
        base::format("-fuse-ld={} -L\"$D\" -L\"$L\" -Wl,--no-as-needed,-rpath,\"$L\" -lcuda "
                     "-lanysm_hooks ./libfirst.so",
                     linker));
    EXPECT_EQ(alone("./find"), "once\n" + hooked) << linker;
  }
}

// Each library needs more thread-local storage, so the program starts more than once.
TEST_F(RunCommand, MakesRoomForThreadStorageUnseen) {
  SKIP_IF_SANITIZED("the program has no sanitizer");
  tool.write("large.c", "__thread char NAME[SIZE]; char* FUNCTION(void) { return NAME; }");
  tool.write("main.c", R"(
    #include <elf.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/prctl.h>
    char *one(void), *two(void);
    int main(int count, char** words, char** variables) {
      char name[17] = "";
      prctl(PR_GET_NAME, name);
      printf("%s %s %d\n", name, words[count - 1], *one() + *two());
      for (; *variables; ++variables)
        if (strstr(*variables, "TUNABLES") || strstr(*variables, "RESTART")) puts(*variables);
      for (size_t* entry = (size_t*)variables + 1; *entry; entry += 2)
        if (*entry == AT_PAGESZ) printf("%zu\n", entry[1]);
    })");
  tool.write("script", "#!" + tool.path("main") + '\n');
  shell(tool.path("."),
        base::format(
            "F='-shared -fPIC -ftls-model=initial-exec large.c';"
            "cc $F -DNAME=a -DSIZE=2632 -DFUNCTION=one -o libone.so;"
            "cc $F -DNAME=b -DSIZE=800000 -DFUNCTION=two -o libtwo.so; chmod +x script;"
            "F='main.c -L. -Wl,--no-as-needed -lone -ltwo -Wl,-rpath,$ORIGIN'; cc $F -o main;"
            "cc $F -o linked -L'{0}' -Wl,-rpath,'{0}' -lanysm_hooks",
            build_path("lib")));
  const std::string run = base::format("'{}' run ", build_path("bin/anysm"));
  for (const std::string command :
       {"./main x", "./script x", "sh -c './main y; true'",
        "env GLIBC_TUNABLES=glibc.malloc.perturb=1 ./main x",
        "env GLIBC_TUNABLES=glibc.rtld.optional_static_tls=600 ./main x"}) {
    EXPECT_EQ(alone(run + command), alone(command));
  }
  EXPECT_THAT(alone("env -u GLIBC_TUNABLES ./linked x"),
              testing::MatchesRegex("linked x 0\n[0-9]+\n"));
}

TEST_F(RunCommand, SaysWhyItCannotStart) {
  EXPECT_EQ(tool.run({"run"}).status, 2);
  EXPECT_EQ(tool.run({"run", "no-such-program"}).status, 127);
  EXPECT_EQ(tool.run({"run", "./find.c"}).status, 126);
  tool.environment["ANYSM_MAX_ARCH"] = "old";
  EXPECT_THAT(tool.run({"run", "true"}).err, HasSubstr("ANYSM_MAX_ARCH"));
}

}  // namespace
}  // namespace anysm::test
