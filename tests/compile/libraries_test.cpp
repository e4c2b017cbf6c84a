// Other people's headers, as Debian and NVIDIA's wheels have them.
#include "compile/fixture.hpp"
#include "support/newest.hpp"

namespace anysm::compile {
namespace {

struct LibraryCase {
  const char* name;  // of its kernel's file
  std::string folder;
  int first_release;  // with <cmath> before the library; the other has it after
  int other_release;
};

class Libraries : public Builder, public testing::WithParamInterface<LibraryCase> {
 protected:
  testing::AssertionResult builds_with(int release, bool has_cmath_first) {
    tools_ = test::toolchains_of({release}).tools;
    const std::string kernel = base::read_file(
        test::source_path(std::string("tests/compile/kernels/") + GetParam().name + ".cu"));
    const std::string cmath = "#include <cmath>\n#include <math.h>\n#include <stdint.h>\n";
    spec::Spec spec = source(has_cmath_first ? cmath + kernel : kernel + cmath);
    if (!GetParam().folder.empty()) spec.options = {"-I" + GetParam().folder};
    spec.flags.lower = false;
    return builds(spec);
  }

  void SetUp() override {
    if (test::newest_tools().empty()) GTEST_SKIP() << "tools/test.sh installs what this needs";
  }
};

TEST_P(Libraries, BuildAfterCmath) { EXPECT_TRUE(builds_with(GetParam().first_release, true)); }
TEST_P(Libraries, BuildBeforeCmath) { EXPECT_TRUE(builds_with(GetParam().other_release, false)); }

std::string cutlass_folder() {
  return base::join_path(base::parent_path(test::toolkit_root(13)),
                         "cutlass/cutlass_library/source/include");
}

INSTANTIATE_TEST_SUITE_P(Real, Libraries,
                         testing::Values(LibraryCase{"glm", "/usr/include", 13, 12},
                                         LibraryCase{"eigen", "/usr/include/eigen3", 12,
                                                     test::kNewestCuda},
                                         LibraryCase{"cccl", "", test::kNewestCuda, 12},
                                         LibraryCase{"cutlass", cutlass_folder(), 13, 12}),
                         [](const auto& item) { return item.param.name; });

}  // namespace
}  // namespace anysm::compile
