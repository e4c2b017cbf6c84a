// `anysm run` on drivers that are laid out in other ways, or that lack functions.
#include "hooks/program.hpp"
#include "support/sanitizers.hpp"

namespace anysm::hooks {
namespace {

class OtherDrivers : public HookedProgram {
 protected:
  /// Gives what the program prints under `anysm run`. `lib/libcuda.so.1` is its driver.
  std::string run_program(const std::string& body) {
    base::write_file(path("program.c"),
                     "#include <dlfcn.h>\n#include <stdio.h>\nint main(void) {\n"
                     "void* driver = dlopen(\"libcuda.so.1\", RTLD_NOW);\n" +
                         body + "}\n");
    test::shell(folder.path(),
                base::format("cc program.c -o program -ldl && '{}' run env LD_LIBRARY_PATH=lib "
                             "./program > printed",
                             test::build_path("bin/anysm")));
    return base::read_file(path("printed"));
  }
  void build_driver(const std::string& file, const std::string& source) {
    base::write_file(path("driver.c"), source);
    test::shell(folder.path(),
                "mkdir -p lib drivers && cc -shared -fPIC driver.c -ldl "
                "-Wl,-soname,libcuda.so.1,-Bsymbolic -o " +
                    file);
  }
  void SetUp() override {
    SKIP_IF_SANITIZED("the hooks need its runtime, which these programs lack");
  }
};

TEST_F(OtherDrivers, OneThatOnlyLoadsTheRealOneAsOnWslGetsTheHooks) {
  build_driver("drivers/libcuda.so.1.1", R"(
    int cuInit(unsigned flags) { return 7; }
    int cuGetProcAddress(const char* name, void** found) { *found = cuInit; return 0; })");
  build_driver("lib/libcuda.so.1", R"(
    #include <dlfcn.h>
    static int (*real(const char* name))() {
      return dlsym(dlopen("./drivers/libcuda.so.1.1", RTLD_NOW), name); }
    int cuInit(unsigned flags) { return real("cuInit")(flags); }
    int cuGetProcAddress(const char* name, void** found) {
      return real("cuGetProcAddress")(name, found); })");
  EXPECT_EQ(run_program(R"(
    int (*init)(unsigned) = dlsym(driver, "cuInit");
    int (*find)(const char*, void**, int, long) = dlsym(driver, "cuGetProcAddress");
    void* found;
    find("cuInit", &found, 11030, 0);
    printf("%d %d %d", init(0), found == init, !!dlsym(driver, "anysm_hooks_use_driver"));)"),
            "7 1 1");
}

TEST_F(OtherDrivers, WhatOneLacksIsNotFoundInTheHooks) {
  build_driver("lib/libcuda.so.1", "int cuInit(unsigned flags) { return 0; }");
  EXPECT_EQ(run_program(R"(
    printf("%d", !dlerror());
    printf(" %d %d %d", !!dlsym(driver, "cuInit"), !!dlsym(driver, "cuLibraryLoadData"),
           !!dlsym(driver, "cuGetProcAddress"));)"),
            "1 1 0 0");
}

}  // namespace
}  // namespace anysm::hooks
