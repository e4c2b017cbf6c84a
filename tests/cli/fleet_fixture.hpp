#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/strings.hpp"
#include "cli/tool.hpp"
#include "support/paths.hpp"

namespace anysm::test {

inline constexpr const char* kScaleSource = R"(
#ifndef FACTOR
#define FACTOR 2
#endif
template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= FACTOR; }
extern "C" __global__ void zero(int* x) { x[threadIdx.x] = 0; }
)";

/// Kernels k0, k1 and so on, of about `size` bytes each, with this instruction in the last.
inline std::string numbered_kernels(int count, size_t size = 0, const std::string& last = {}) {
  std::string text = ".version 7.0\n.target sm_80\n.address_size 64\n";
  for (int i = 0; i < count; ++i) {
    text += base::format(
        ".visible .entry k{}(.param .u64 p) {{\n.reg .b32 %r;\n.reg .b64 %a;\nld.param.u64 %a, "
        "[p];\nld.u32 %r, [%a];\n",
        i);
    for (const size_t end = text.size() + size; text.size() < end;) text += "add.u32 %r, %r, 1;\n";
    text += base::format("{}\nst.u32 [%a], %r;\nret;\n}}\n", i + 1 == count ? last : "");
  }
  return text;
}

/// The tool, for tests of `check` and `warm`.
class FleetFixture : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  void install(const std::vector<int>& majors) {
    Words roots;
    roots.reserve(majors.size());
    for (const int major : majors) roots.push_back(toolkit_root(major));
    tool.environment["ANYSM_TOOLKITS"] = roots.empty() ? "none" : path_list(roots);
  }
  /// With --json. The test fails on another exit status.
  nlohmann::json run(Words words, int status = 0) const {
    words.emplace_back("--json");
    const ToolRun ran = tool.run(words);
    EXPECT_EQ(ran.status, status) << ran;
    return ran.json;
  }
  /// One member of each result.
  static Words column(const nlohmann::json& answer, const char* key) {
    Words values;
    for (const auto& result : answer.at("results")) {
      const nlohmann::json value = result.value(key, nlohmann::json());
      values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    }
    return values;
  }
  /// Compiled, cached, skipped and failed.
  static std::vector<int> counts(const nlohmann::json& answer) {
    return {answer.at("compiled"), answer.at("cached"), answer.at("skipped"), answer.at("failed")};
  }

  Tool tool;
  const std::string fleet = case_path("fleet.csv");
  const std::string sums = case_path("sum_squares_sm61.ptx");
};

}  // namespace anysm::test
