#include "cli/output/built_listing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/os/system.hpp"
#include "base/os/threads.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "cache/options.hpp"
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

// The code of one kind for one SM.
struct Tally {
  size_t modules = 0;
  uint64_t bytes = 0;  // unpacked

  std::string text() const {
    return modules == 0 ? "-"
                        : base::format("{}, {}", base::counted(modules, "module"),
                                       cache::format_size(bytes));
  }
};

struct Summary {
  void add(const cuda::Image& image) {
    ++modules;
    without_ptx += image.has(cuda::MemberKind::ptx) ? 0 : 1;
    unreadable += jit::has_unreadable_code(image) ? 1 : 0;
    std::set<Tally*> counted;
    for (const cuda::Image::Members* members : image.inputs()) {
      for (const cuda::FatbinMember& member : *members) {
        if (member.kind > cuda::MemberKind::cubin) continue;
        auto& [cubins, ptx] = by_sm[{member.sm.number, member.sm.suffix}];
        Tally& tally = member.kind == cuda::MemberKind::ptx ? ptx : cubins;
        tally.modules += counted.insert(&tally).second ? 1 : 0;
        tally.bytes += member.size;
        bytes += member.size;
      }
    }
  }

  size_t modules = 0;
  size_t without_ptx = 0;
  size_t unreadable = 0;
  uint64_t bytes = 0;
  std::map<std::pair<int, char>, std::pair<Tally, Tally>> by_sm;
};

void show_summary(const std::vector<fleet::FleetModule>& files, const Summary& summary, bool all,
                  Output& output) {
  const fleet::BuiltFile& first = *files[0].built_file;
  const arch::Cuda release = first.images()[0].toolkit();
  output.line(base::format(
      "{} in {}{}; {} of them with no PTX{}", base::counted(summary.modules, "module"),
      base::counted(files.size(), "file"),
      files.size() == 1 && release.major != 0 ? ", built with CUDA " + release.text() : "",
      summary.without_ptx,
      summary.unreadable == 0
          ? ""
          : base::format(", and {} with LTO-IR or tile code", summary.unreadable)));
  Table table({"SM", "machine code", "PTX"});
  Json& sms = output.json["summary"] = Json::array();
  for (const auto& [key, tallies] : summary.by_sm) {
    const std::string sm = arch::Sm{key.first, key.second}.name();
    table.add({sm, tallies.first.text(), tallies.second.text()});
    sms.push_back({{"sm", sm}, {"cubins", tallies.first.modules}, {"ptx", tallies.second.modules}});
  }
  output.line('\n' + table.text());
  if (files.size() == 1) return;
  constexpr size_t kFewFiles = 12;
  Table by_file({">modules", "file"});
  for (size_t at = 0; at < files.size() && (all || at < kFewFiles); ++at)
    by_file.add({std::to_string(files[at].built_file->images().size()), files[at].label});
  output.line('\n' + by_file.text());
}

struct ListedModule {
  const fleet::FleetModule* file;
  size_t index;
  Json json{};
  std::vector<compile::KernelInfo> kernels{};

  void read() {
    const cuda::Image image = file->built_file->recovered_image(index, {});
    const std::vector<std::string> targets = image.sm_names(cuda::MemberKind::ptx);
    PtxFacts ptx;
    for (const cuda::Image::Members* members : image.inputs()) ptx.add(*members, image.name());
    kernels = targets.empty() ? jit::prebuilt_kernels(image, {}) : std::move(ptx.listed.kernels);
    json = {{"file", file->label},
            {"cubins", image.sm_names(cuda::MemberKind::cubin)},
            {"ptx", targets},
            {"kernels", kernels.size()}};
    if (!targets.empty())
      json.update({{"isa", ptx.isa.text()}, {"lowest_sm_lowered", ptx.lowest_sm.name()}});
    file->built_file->release_pages();
  }
};

void show_modules(std::vector<ListedModule> listed, bool all, Output& output) {
  constexpr size_t kFewKernels = 12;
  base::share_out(listed.size(), base::usual_job_count(), [&](size_t at) { listed[at].read(); });
  Json modules = Json::array();
  Json kernels = Json::array();
  size_t kernel_count = 0;
  Table module_table(
      {">module", "file", ">kernels", "machine code", "PTX", "ISA", "lowest SM with lowering"});
  Table kernel_table({">module", "kernel"});
  for (size_t number = 0; number < listed.size(); ++number) {
    const Json& module = modules.emplace_back(std::move(listed[number].json));
    module_table.add({std::to_string(number), module["file"], module["kernels"].dump(),
                      or_none(module["cubins"]), or_none(module["ptx"]), module.value("isa", "-"),
                      module.value("lowest_sm_lowered", "-")});
    for (const compile::KernelInfo& kernel : listed[number].kernels) {
      if (output.wants_json()) kernels.push_back(kernel_json(kernel, number));
      if (++kernel_count <= kFewKernels || all)
        kernel_table.add({std::to_string(number), kernel.display_name()});
    }
  }
  output.json["modules"] = std::move(modules);
  output.json["kernels"] = std::move(kernels);
  output.line('\n' + module_table.text() + '\n' + kernel_table.text());
  if (!all && kernel_count > kFewKernels)
    output.line(base::format("--all lists {} more.", kernel_count - kFewKernels));
}

}  // namespace

void list_built_files(const std::vector<fleet::FleetModule>& files, bool all, Output& output) {
  constexpr size_t kFewModules = 10;
  constexpr uint64_t kLittleCode = 16 << 20;
  Summary summary;
  std::vector<ListedModule> listed;
  for (const fleet::FleetModule& file : files) {
    for (size_t index = 0; index < file.built_file->images().size(); ++index) {
      summary.add(file.built_file->images()[index]);
      listed.push_back({&file, index});
    }
  }
  show_summary(files, summary, all, output);
  if (all || output.wants_json() ||
      (summary.modules <= kFewModules && summary.bytes <= kLittleCode))
    return show_modules(std::move(listed), all, output);
  output.line("\n--all lists the modules and their kernels.");
}

}  // namespace anysm::cli
