#include "compile/newest_isa.hpp"

#include "base/strings.hpp"
#include "cuda/tool_text.hpp"

namespace anysm::compile {
namespace {

std::string empty_kernel(arch::Isa isa) {
  return base::format(".version {}\n.target sm_75\n.address_size 64\n.visible .entry k(){{ret;}}\n",
                      isa.text());
}

// It names its own ISA when it rejects a newer one.
arch::Isa ask_tool_for_isa(const cuda::Tool& tool, BuildContext& context) {
  const std::vector<int> answer = context.compilers.remembered(tool.id + " ISA", [&] {
    const std::string ptx = empty_kernel({99, 0});
    const arch::Sm sm = context.target.sm;
    const cuda::Outcome outcome =
        tool.kind == cuda::ToolKind::ptxas
            ? context.assemble(tool, {ptx, "an empty kernel", sm})
            : context.link(tool, {{{cuda::LinkKind::ptx, "an empty kernel", ptx}}, sm, {}, {}});
    const auto named = cuda::version_after(outcome.log, "current version is '");
    return named ? std::vector{named->major, named->minor} : std::vector<int>();
  });
  return answer.empty() ? arch::isa_of(tool.version) : arch::Isa{answer[0], answer[1]};
}

// No release has had a higher ISA than its own number suggests, but some have had a lower one.
arch::Isa ask_driver_for_isa(arch::Cuda driver, const BuildContext& context) {
  const arch::Isa certain = arch::isa_of(driver);
  for (arch::Isa isa{driver.major - 4, driver.minor}; isa > certain && isa.minor >= 0;
       --isa.minor) {
    try {
      const std::vector<cuda::DriverLinkInput> inputs{
          {cuda::kJitPtx, "an empty kernel", empty_kernel(isa)}};
      if (!context.driver_link(inputs, {}).empty()) return isa;
    } catch (const base::Error& error) {
      context.log.debug(error.cause());
    }
  }
  return certain;
}

}  // namespace

arch::Isa newest_isa(const cuda::Tool* assembler, BuildContext& context) {
  if (assembler != nullptr) {
    return assembler->version > arch::kNewestRelease ? ask_tool_for_isa(*assembler, context)
                                                     : arch::isa_of(assembler->version);
  }
  const std::optional<arch::Cuda>& driver = context.target.driver;
  return driver > arch::kNewestRelease && context.driver_link ? ask_driver_for_isa(*driver, context)
                                                              : driver_isa(context.target);
}

}  // namespace anysm::compile
