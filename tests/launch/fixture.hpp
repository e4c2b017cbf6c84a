#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "fake_driver/control.hpp"
#include "support/child.hpp"
#include "support/host.hpp"
#include "support/isolated.hpp"

namespace anysm::test {

/// A host on the fake driver, whose first GPU has a current context. The driver's version is fixed
/// at first use, so a test of another one needs a process of its own: see `isolated`.
class FakeGpu : public testing::Test, public Host {
 protected:
  FakeGpu() { use({}); }

  void use(const fake::Machine& machine) {
    fake::reset(machine);
    context_ = machine.gpus.empty() ? nullptr : fake::create_context(0);
    fake::set_current(context_);
  }

  std::vector<std::string> cache_entries() const {
    std::vector<std::string> paths;
    for (const auto& file : std::filesystem::recursive_directory_iterator(path("cache"))) {
      if (file.is_regular_file() && base::read_file(file.path().string()).starts_with("anysm-e"))
        paths.push_back(file.path().string());
    }
    return paths;
  }

  /// A toolkit of links to parts of CUDA 13, such as "bin/ptxas" or "include".
  std::string link_into(const std::string& root, std::initializer_list<std::string> parts) const {
    for (const std::string& part : parts) {
      const std::filesystem::path link = path(root + '/' + part);
      std::filesystem::create_directories(link.parent_path());
      std::filesystem::create_symlink(toolkit_root(13) + '/' + part, link);
    }
    return path(root);
  }

  /// CUDA 13's NVRTC alone, as a copy: its headers are looked for beside the real file.
  std::string copy_nvrtc(const std::string& root, const std::string& folder = "lib") const {
    base::make_folders(path(root + '/' + folder));
    for (const char* name : {"/libnvrtc.so.13", "/libnvrtc-builtins.so.13.0"}) {
      std::filesystem::copy_file(toolkit_root(13) + "/lib64" + name,
                                 path(root + '/' + folder) + name);
    }
    return path(root);
  }

  CUctx_st* context_ = nullptr;
};

inline Kernel<float*, float*, uint32_t> sum_squares(const Runtime& jit,
                                                    const char* file = "sum_squares_sm61.ptx") {
  return jit.load_file(case_path(file)).kernel<float*, float*, uint32_t>("sum_squares");
}

/// Where the kernel `k` came from, and what it is: "compiled fast native source".
inline std::string route_of(const Runtime& jit, const Spec& spec) {
  const UntypedKernel kernel = jit.load(spec).untyped_kernel("k");
  const Report report = kernel.report();
  return base::format("{} {} {} {}", report.origin, report.variant, report.verdict, report.input);
}

/// NVRTC works on it for hours: each header includes the next one twice.
inline Spec endless_source() {
  Spec spec;
  constexpr int kLevels = 40;
  for (int level = 0; level < kLevels; ++level) {
    const std::string next = base::format("#include \"{}.h\"\n", level + 1);
    spec.header(base::format("{}.h", level), level + 1 < kLevels ? next + next : "\n");
  }
  return spec.source("#include \"0.h\"\n");
}

inline constexpr const char* kEmptyPtx =
    ".version 6.4\n.target sm_61\n.address_size 64\n.visible .entry k() { ret; }\n";
inline constexpr const char* kEmptyKernel = "extern \"C\" __global__ void k() {}\n";

}  // namespace anysm::test
