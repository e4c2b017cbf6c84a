#pragma once

#include <string>
#include <vector>

#include "base/os/files.hpp"
#include "base/path.hpp"
#include "compile/build_module.hpp"
#include "support/errors.hpp"
#include "support/prebuilt.hpp"

namespace anysm::compile {

inline spec::SpecInput case_input(const char* name) { return {test::case_path(name)}; }
inline spec::SpecInput text_input(const std::string& name, const std::string& text) {
  return {name, spec::InputKind::automatic, text};
}

/// Plans with the real tools, and counts NVRTC's runs.
class Builder : public testing::Test {
 protected:
  BuiltModule build(const spec::Spec& spec, const arch::Target& gpu) {
    package_ = spec::resolve(spec).package;
    BuildContext context{gpu, tools_, log_, test::compilers()};
    if (needs_cubin_) context.output = Output::cubin;
    compiles_ = 0;
    return build_module(package_->spec(), context).built;
  }
  BuiltModule build(const spec::SpecInput& input, int sm) {
    return build(spec::Spec{"", {input}}, {{sm}});
  }
  /// Of one source with these options.
  static spec::Spec source(const std::string& text, std::vector<std::string> options = {}) {
    return {.inputs = {text_input("main.cu", text)}, .options = std::move(options)};
  }
  /// Whether the source builds as it is written.
  testing::AssertionResult builds(const spec::Spec& spec, int sm = 86) {
    try {
      const BuiltModule built = build(spec, {{sm}});
      if (built.verdict == Verdict::native && !built.kernels.empty())
        return testing::AssertionSuccess();
      return testing::AssertionFailure() << built.kernels.size() << " kernels; " << built.reason;
    } catch (const base::Error& error) {
      return testing::AssertionFailure() << error.what();
    }
  }
  auto building(const spec::Spec& spec, const arch::Target& gpu) {
    return [this, spec, gpu] { build(spec, gpu); };
  }
  void keep_only(cuda::ToolKind kind) {
    std::erase_if(tools_, [&](const cuda::Tool& tool) { return tool.kind != kind; });
  }

  std::vector<cuda::Tool> tools_ = test::toolchains_of({13, 12}).tools;
  bool needs_cubin_ = false;
  int compiles_ = 0;
  std::string warnings_;
  std::string notes_;  // all that was logged

 private:
  base::Log log_{ANYSM_LOG_DEBUG, [this](anysm_log_level level, const std::string& message) {
                   notes_ += message;
                   if (level == ANYSM_LOG_WARNING) warnings_ += message;
                   compiles_ += message.starts_with("compiling") ? 1 : 0;
                 }};
  std::shared_ptr<const spec::Package> package_;
};

}  // namespace anysm::compile
