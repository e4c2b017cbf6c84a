// Programs, libraries, objects, archives and wheels.
#include "cli/inputs/built_files.hpp"

#include "fleet/finding.hpp"
#include "fuzz/target.hpp"
#include "jit/image_route.hpp"
#include "spec/image_package.hpp"
#include "spec/input_kind.hpp"

namespace anysm::fuzz {
namespace {

void use_image(const cuda::Image& image) {
  const arch::Target target{{90}, arch::Cuda{12, 2}};
  jit::route_of(image, target);
  image.has_ptx_for(target);
  succeeds([&] { jit::prebuilt_kernels(image, target); });
  const auto package = spec::image_package(image, {});
  for (const spec::Input& input : package->spec().variants[0].inputs) {
    if (input.forms[0].kind == spec::FormKind::ptx) spec::ptx_text(input.forms[0]);
  }
}

void run_built_files(std::string_view input) {
  for (const fleet::FleetModule& module : cli::BuiltFileReader(1, {}).read_bytes(input, "file")) {
    if (module.unreadable) throw base::Error(*module.unreadable);
    if (!module.built_file) continue;
    fleet::finding_from_headers(module, {{90}, arch::Cuda{12, 2}});
    for (const cuda::Image& image : module.built_file->images())
      succeeds([&] { use_image(image); });
  }
}

Seeds built_file_seeds() {
  Seeds seeds = samples({"tests/formats"}, ".fatbin");
  for (const char* extension : {".elf", ".ar", ".whl"}) {
    for (std::string& seed : samples({"tests/formats/built"}, extension))
      seeds.push_back(std::move(seed));
  }
  return seeds;
}

}  // namespace

const Target kBuiltFiles{"built_files", run_built_files, built_file_seeds};

}  // namespace anysm::fuzz
