#include "cli/output/built_listing.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "base/text.hpp"
#include "cli/output/table.hpp"
#include "compile/result/list_contents.hpp"
#include "jit/image_route.hpp"
#include "ptx/survey/lowest.hpp"

namespace anysm::cli {
namespace {

// What the oldest PTX of an image says.
struct PtxFacts {
  void add(const cuda::Image::Members& members, const std::string& name) {
    const cuda::FatbinMember* oldest = nullptr;
    for (const cuda::FatbinMember& member : members) {
      if (member.kind != cuda::MemberKind::ptx) continue;
      if (oldest == nullptr || member.sm.number < oldest->sm.number) oldest = &member;
    }
    if (oldest == nullptr) return;
    const ptx::Module module =
        ptx::Module::parse(base::clean_text(cuda::extract_member(*oldest, name), name), name);
    const arch::Sm lowest = ptx::lowest_requirement(module).lowered_sm;
    if (lowest.number > lowest_sm.number) lowest_sm = lowest;
    isa = std::max(isa, module.isa());
    compile::list_contents(module, 0, listed);
  }

  arch::Isa isa;
  arch::Sm lowest_sm;
  compile::BuiltModule listed;
};

std::string or_none(const std::vector<std::string>& names) {
  return names.empty() ? "none" : base::join(names, " ");
}

Json kernel_json(const compile::KernelInfo& kernel, size_t module) {
  Json parameters = Json::array();
  for (const compile::KernelParameter& parameter : kernel.parameters) {
    parameters.push_back({{"size", parameter.size}});
  }
  return {{"name", kernel.symbol}, {"module", module}, {"parameters", std::move(parameters)}};
}

}  // namespace

void list_built_files(const std::vector<fleet::FleetModule>& files, Output& output) {
  Json modules = Json::array();
  Json kernels = Json::array();
  Table module_table(
      {">module", "file", ">kernels", "machine code", "PTX", "ISA", "lowest SM with lowering"});
  Table kernel_table({">module", "kernel"});
  for (const fleet::FleetModule& file : files) {
    for (const cuda::Image& image : file.built_file->images) {
      const std::vector<std::string> cubins = image.sm_names(cuda::MemberKind::cubin);
      const std::vector<std::string> targets = image.sm_names(cuda::MemberKind::ptx);
      PtxFacts ptx;
      for (const cuda::Image::Members* members : image.inputs()) ptx.add(*members, image.name());
      const std::vector<compile::KernelInfo> own =
          targets.empty() ? jit::prebuilt_kernels(image, {}) : std::move(ptx.listed.kernels);
      const size_t number = modules.size();
      Json& module = modules.emplace_back(Json{
          {"file", file.label}, {"cubins", cubins}, {"ptx", targets}, {"kernels", own.size()}});
      if (!targets.empty())
        module.update({{"isa", ptx.isa.text()}, {"lowest_sm_lowered", ptx.lowest_sm.name()}});
      module_table.add({std::to_string(number), file.label, std::to_string(own.size()),
                        or_none(cubins), or_none(targets), module.value("isa", "-"),
                        module.value("lowest_sm_lowered", "-")});
      for (const compile::KernelInfo& kernel : own) {
        kernels.push_back(kernel_json(kernel, number));
        kernel_table.add({std::to_string(number), kernel.display_name()});
      }
    }
  }
  output.json["modules"] = std::move(modules);
  output.json["kernels"] = std::move(kernels);
  output.line(module_table.text() + '\n' + kernel_table.text());
}

}  // namespace anysm::cli
