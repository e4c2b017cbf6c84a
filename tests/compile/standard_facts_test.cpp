#include "base/os/process.hpp"
#include "base/strings.hpp"
#include "compile/fixture.hpp"

namespace anysm::compile {
namespace {

// The bytes that PTX gives a variable, eight to an item. Zeros at the end may be left out.
std::vector<std::string> items_of(const std::string& ptx, const std::string& variable) {
  const size_t start = ptx.find('{', ptx.find(variable + '[')) + 1;
  const std::vector<std::string> bytes =
      base::split(ptx.substr(start, ptx.find('}', start) - start), ", ");
  std::vector<std::string> items((bytes.size() + 7) / 8);
  for (size_t at = 0; at < items.size() * 8; ++at)
    items[at / 8] += (at < bytes.size() ? bytes[at] : "0") + ' ';
  return items;
}

TEST(StandardHeaders, GiveTheTypesAndValuesOfNvcc) {
  const std::string nvcc = test::toolkit_root(13) + "/bin/nvcc";
  if (!base::is_file(nvcc)) GTEST_SKIP() << "there is no nvcc";
  const std::string path = test::source_path("tests/headers/kernels/facts.cu");
  const base::TempFolder folder;
  const std::string output = base::join_path(folder.path(), "facts.ptx");
  const base::ProcessResult run =
      base::run_process({{nvcc, "-ptx", "--expt-relaxed-constexpr", path, "-o", output}});
  ASSERT_EQ(run.status, 0) << run.printed;
  const std::string theirs = base::read_file(output);
  const std::string ours = test::ptx_of(base::read_file(path));
  for (const char* variable : {"fact_integers", "fact_reals"}) {
    const std::vector<std::string> expected = items_of(theirs, variable);
    ASSERT_GE(expected.size(), 20);
    EXPECT_THAT(items_of(ours, variable), testing::ElementsAreArray(expected));
  }
}

}  // namespace
}  // namespace anysm::compile
