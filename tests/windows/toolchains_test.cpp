#include "cuda/find/toolchains.hpp"

#include <gmock/gmock.h>

#include <filesystem>

#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "support/paths.hpp"
#include "support/scoped_env.hpp"

namespace anysm::cuda {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Layout : public testing::Test {
 protected:
  std::string at(std::string_view relative) const {
    return base::join_path(temp_.path(), relative);
  }
  void put(const std::string& relative, std::string_view text) const {
    base::make_folders(base::parent_path(at(relative)));
    base::write_file(at(relative), text);
  }
  // With a byte more, it is not taken for a duplicate of the one beside the test program.
  void put_ptxas(const std::string& folder) {
    ptxas_ += 'x';
    put(folder + "/ptxas.exe", ptxas_);
  }

 private:
  base::TempFolder temp_;
  std::string ptxas_ = base::read_file(test::toolkit_root(11) + "/nvidia/cuda_nvcc/bin/ptxas.exe");
};

TEST_F(Layout, WheelsOfEachMajorGiveTheirToolsAndHeaders) {
  const Toolchains found = find_toolchains(Search::named(
      test::path_list({test::toolkit_root(11), test::toolkit_root(13), test::toolkit_root(12)})));
  std::vector<std::string> names;
  for (const Tool& tool : found.tools) {
    names.push_back(base::format("{} {}", tool_name(tool.kind), tool.version.text()));
    if (tool.kind != ToolKind::nvrtc) continue;
    EXPECT_TRUE(base::is_file(toolkit_include_folders(tool).at(0) + "/cuda_fp16.h")) << tool.path;
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("NVRTC 13.0", "nvJitLink 13.0", "ptxas 13.0",
                                                   "NVRTC 12.9", "nvJitLink 12.9", "ptxas 12.9",
                                                   "NVRTC 11.8", "ptxas 11.8"));
  EXPECT_THAT(found.rejected, testing::IsEmpty());
}

TEST_F(Layout, EachUsualPlaceIsSearched) {
  const std::map<std::string, std::string> folders{
      {"CUDA_PATH", "bin"},
      {"CONDA_PREFIX", "Library/bin"},
      {"VIRTUAL_ENV", "Lib/site-packages/nvidia/cu13/bin"},
      {"APPDATA", "Python/Python312/site-packages/nvidia/cuda_nvcc/bin"},
      {"ProgramFiles", "NVIDIA GPU Computing Toolkit/CUDA/v11.8/bin"},
      {"PATH", "."}};
  for (const auto& [name, folder] : folders) {
    put_ptxas(name + '/' + folder);
    std::string root = at(name);
    std::replace(root.begin(), root.end(), '/', '\\');
    const test::ScopedEnv setting(name, root);
    EXPECT_THAT(find_toolchains({}).tools,
                Contains(testing::Field(&Tool::path, testing::StartsWith(at(name)))));
  }
}

TEST_F(Layout, RejectionsHaveReasons) {
  const std::string nvrtc = test::toolkit_root(11) + "/nvidia/cuda_nvrtc/bin/nvrtc64_112_0.dll";
  put("bin/x64/nvrtc64_130_0.dll", "a Git LFS pointer");
  put("bin/x64/nvJitLink_130_0.dll", base::read_file(test::build_path("bin/windows_helper.exe")));
  put("bin/x64/nvrtc64_120_0.dll", base::read_range(nvrtc, 0, 5000));
  std::filesystem::copy_file(nvrtc, at("bin/x64/nvrtc64_112_0.dll"));
  std::vector<std::string> reasons;
  for (const Rejected& rejected : find_toolchains({{{at("")}}}).rejected) {
    reasons.push_back(rejected.reason);
  }
  EXPECT_THAT(reasons,
              ElementsAre(HasSubstr("not a program or a DLL"), HasSubstr("is not nvJitLink"),
                          HasSubstr("cut short"), HasSubstr("nvrtc-builtins64_118.dll")));
}

}  // namespace
}  // namespace anysm::cuda
