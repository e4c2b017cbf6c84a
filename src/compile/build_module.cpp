#include "compile/build_module.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/choose.hpp"

namespace anysm::compile {
namespace {

// One line of a cause that may end in a compiler's whole log.
std::string gist(const base::Error& error) {
  const std::vector<std::string> lines = base::split(error.cause(), "\n");
  if (lines.empty()) return "";
  if (!lines[0].ends_with(':')) return lines[0];
  const auto found = std::find_if(lines.begin() + 1, lines.end(), [](const std::string& line) {
    return line.find("error") != std::string::npos;
  });
  const std::string lead =
      lines[0].substr(0, std::min(lines[0].find(" with NVRTC"), lines[0].size() - 1));
  return found == lines.end() ? lead : base::format("{}: {}", lead, base::trim(*found));
}

void note_passed_over(const spec::ResolvedSpec& spec, const std::deque<VariantBuilder>& builders,
                      size_t chosen, BuiltModule& built) {
  std::vector<std::string> notes;
  for (size_t i = 0; i < chosen; ++i) {
    notes.push_back(base::format("'{}' was passed over: {}", spec.variants[i].name,
                                 builders[i].has_built()
                                     ? "this GPU lacks its tensor-core instructions"
                                     : gist(builders[i].rejections()[0])));
  }
  if (notes.empty()) return;
  notes.insert(notes.begin(), base::format("the variant '{}' runs", built.variant));
  if (!built.reason.empty()) notes.push_back(built.reason);
  built.verdict = Verdict::fallback;
  built.reason = base::join(notes, "; ");
}

// Its source is what the author expects to run, so a failure there is worth a warning.
void report_other_forms(const VariantBuilder& builder, const BuiltModule& built, base::Log& log) {
  for (const base::Error& error : builder.rejections()) {
    const std::string message =
        base::format("using the {} of '{}': {}", built.input, built.variant, error.cause());
    error.code() == ANYSM_ERROR_COMPILE&& built.verdict == Verdict::native ? log.warn(message)
                                                                           : log.info(message);
  }
}

bool imitates_tensor_cores(const BuiltModule& built) {
  return std::any_of(built.kernels.begin(), built.kernels.end(), [](const KernelInfo& kernel) {
    return std::any_of(kernel.rules.begin(), kernel.rules.end(), [](const std::string& rule) {
      return rule.find("mma") != std::string::npos;
    });
  });
}

struct Choice {
  size_t variant;
  BuildResult result;
};

// The first that passes. But an author who wrote a variant without tensor cores wrote it for the
// GPUs that lack them, even if it too needs some lowering there.
std::optional<Choice> choose(std::deque<VariantBuilder>& builders, Pass pass) {
  std::optional<Choice> imitation;
  for (size_t i = 0; i < builders.size(); ++i) {
    std::optional<BuildResult> result = builders[i].run(pass);
    if (!result) continue;
    if (!imitates_tensor_cores(result->built)) return Choice{i, std::move(*result)};
    if (!imitation) imitation = {i, std::move(*result)};
  }
  return imitation;
}

base::Error no_variant_runs(const spec::ResolvedSpec& spec,
                            const std::deque<VariantBuilder>& builders, arch::Sm gpu) {
  std::optional<anysm_status> code;
  std::vector<std::string> causes;
  std::vector<std::string> fixes;
  const auto add_once = [](std::vector<std::string>& lines, const std::string& line) {
    if (!line.empty() && std::find(lines.begin(), lines.end(), line) == lines.end())
      lines.push_back(line);
  };
  for (size_t i = 0; i < builders.size(); ++i) {
    const spec::Variant& variant = spec.variants[i];
    if (!code && variant.range.contains(gpu)) code = builders[i].rejections()[0].code();
    const std::string label =
        builders.size() > 1 ? base::format("variant '{}': ", variant.name) : "";
    for (const base::Error& error : builders[i].rejections()) {
      add_once(causes, label + error.cause());
      add_once(fixes, error.fix());
    }
  }
  return {code.value_or(ANYSM_ERROR_UNSUPPORTED), base::join(causes, "\n"),
          base::join(fixes, "; or ")};
}

}  // namespace

base::Error cannot_build(const std::string& module, const arch::Target& target,
                         const base::Error& error) {
  return error.under(base::format("cannot build '{}' for {}", module, target.describe()));
}

BuildResult build_module(const spec::ResolvedSpec& spec, BuildContext& context) {
  std::deque<VariantBuilder> builders;
  for (size_t i = 0; i < spec.variants.size(); ++i) builders.emplace_back(spec, i, context);
  try {
    for (const Pass pass : {Pass::as_written, Pass::lowered, Pass::partial, Pass::no_kernel}) {
      if (pass == Pass::no_kernel && !spec.flags.is_image) break;
      std::optional<Choice> choice = choose(builders, pass);
      if (!choice) continue;
      report_other_forms(builders[choice->variant], choice->result.built, context.log);
      note_passed_over(spec, builders, choice->variant, choice->result.built);
      return std::move(choice->result);
    }
    const base::Error none_runs = no_variant_runs(spec, builders, context.target.feature_sm());
    // A tool may have been missed, or have failed, and then the rejections are not the whole story.
    const std::optional<base::Error>& failure = context.record.failure;
    if (!failure || none_runs.cause().find(failure->cause()) != std::string::npos) {
      throw base::Error(none_runs);
    }
    throw base::Error(failure->code(), failure->cause() + '\n' + none_runs.cause(), failure->fix());
  } catch (const base::Error& error) {
    throw cannot_build(spec.name, context.target, error);
  }
}

}  // namespace anysm::compile
