#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "cuda/binary/fatbin.hpp"
#include "fake_driver/control.hpp"
#include "hooks/real_driver.hpp"
#include "support/child.hpp"
#include "support/shell.hpp"

namespace anysm::hooks {

/// PTX for sm_90. `plain` and `other` reach no variable, `counts` does, `sums` needs sm_80 or
/// lowering, and `clusters` needs sm_90.
inline std::string module_text() {
  std::string text =
      ".version 8.0\n.target sm_90\n.address_size 64\n.visible .global .u32 counter;\n";
  for (const auto& [name, instruction] : std::vector<std::pair<const char*, const char*>>{
           {"plain", "mov.u32 %r, 1;"},
           {"other", "mov.u32 %r, 2;"},
           {"counts", "ld.global.u32 %r, [counter];"},
           {"sums", "redux.sync.add.u32 %r, %r, -1;"},
           {"clusters", "mapa.shared::cluster.u32 %r, %r, 0;"}}) {
    text += base::format(
        ".visible .entry {}(.param .u64 p) {{\n.reg .b32 %r;\n.reg .b64 %a;\nld.param.u64 %a, "
        "[p];\n"
        "ld.u32 %r, [%a];\n{}\nst.u32 [%a], %r;\nret;\n}}\n",
        name, instruction);
  }
  return text;
}

inline std::string fatbin_of_ptx(const std::string& text = module_text()) {
  return cuda::write_fatbin(cuda::fatbin_entry(cuda::MemberKind::ptx, {90}, {8, 0}, text));
}

/// The hooks read their settings and the GPUs once, so each program is a process of its own.
class HookedProgram : public testing::Test {
 protected:
  /// Runs `body` with a context on the first GPU, and gives what it printed to standard error.
  std::string run(const fake::Machine& machine, const std::function<void()>& body) {
    const std::string printed = path("printed");
    base::write_file(printed, "");
    const int status = test::Child([&] {
                         for (const auto& [name, value] : settings)
                           setenv(name.c_str(), value.c_str(), 1);
                         if (std::freopen(printed.c_str(), "w", stderr) == nullptr) return 2;
                         fake::reset(machine);
                         EXPECT_EQ(cuInit(0), 0);
                         fake::set_current(fake::create_context(0));
                         body();
                         std::fflush(nullptr);
                         return HasFailure() ? 1 : 0;
                       }).wait();
    EXPECT_EQ(status, 0) << base::read_file(printed);
    return base::read_file(printed);
  }

  static cuda::Module load(const std::string& image) {
    cuda::Module module = nullptr;
    EXPECT_EQ(cuModuleLoadData(&module, image.c_str()), 0);
    return module;
  }
  static cuda::Function function(cuda::Module module, const char* name) {
    cuda::Function found = nullptr;
    EXPECT_EQ(cuModuleGetFunction(&found, module, name), 0) << name;
    return found;
  }
  /// What has reached a context, like "sm_61 cubin: plain other".
  static std::vector<std::string> loads() {
    std::vector<std::string> all;
    for (fake::Load load : fake::loads()) {
      std::sort(load.kernels.begin(), load.kernels.end());
      all.push_back(base::format("sm_{} {}: {}", load.sm, load.is_ptx ? "PTX" : "cubin",
                                 base::join(load.kernels, " ")));
    }
    return all;
  }
  /// The test's program asks for the compute capability, and launches the same whatever that is.
  void allow_code_from_elsewhere() { settings["ANYSM_PRESENT"] = "none"; }
  std::string path(const char* name) const { return folder.path() + '/' + name; }
  void tool(const std::string& arguments) const {
    test::shell(folder.path(),
                base::format("ANYSM_CACHE_DIR=cache ANYSM_TOOLKITS='{}' '{}' {}",
                             test::toolkit_root(12), test::build_path("bin/anysm"), arguments));
  }

  base::TempFolder folder;
  test::Environment settings{{"ANYSM_CACHE_DIR", path("cache")},
                             {"ANYSM_TOOLKITS", test::toolkit_root(12)}};
  const fake::Machine pascal{{{"Pascal", 61}}, 12020};
  const fake::Machine hopper{{{"Hopper", 90}}, 13000};
};

}  // namespace anysm::hooks
