#include "cli/inputs/built_files.hpp"

#include "base/path.hpp"
#include "base/strings.hpp"
#include "cli/inputs/archive.hpp"
#include "cuda/binary/device_queries.hpp"
#include "cuda/binary/host_code.hpp"
#include "jit/settings.hpp"

namespace anysm::cli {
namespace {

bool is_zip(std::string_view bytes) { return bytes.starts_with("PK\x03\x04"); }
bool is_ar(std::string_view bytes) { return bytes.starts_with("!<arch>\n"); }
bool is_thin_ar(std::string_view bytes) { return bytes.starts_with("!<thin>\n"); }

std::shared_ptr<jit::Presenter> presenter_of(const cuda::HostCode& code,
                                             const std::vector<cuda::Image>& images) {
  const jit::PresentSetting setting = jit::HookSettings::read().present;
  const auto asks = [files = code.files()] {
    return std::ranges::any_of(files, cuda::may_ask_for_capability);
  };
  return std::make_shared<jit::Presenter>(
      jit::Presenter::File{.name = code.name(), .images = images, .asks = asks}, setting.only_truth,
      setting.sm_for([&](const std::string& name) { return jit::names_file(name, code.name()); }));
}

// CUDA has no 32-bit hosts, so such a member of a wheel has no GPU code.
bool may_hold_fatbins(std::string_view start) {
  return (cuda::is_host_code(start) && start[4] == 2) ||
         cuda::sniff(start) == cuda::BinaryKind::fatbin;
}

}  // namespace

bool is_built_file(const std::string& path) {
  if (!base::is_file(path)) return false;
  try {
    const base::MappedFile file(path);
    const std::string_view bytes = file.bytes();
    if (cuda::sniff(bytes) == cuda::BinaryKind::fatbin)
      return cuda::find_fatbins(bytes, path).size() > 1;
    return cuda::is_host_code(bytes) || is_zip(bytes) || is_ar(bytes) || is_thin_ar(bytes);
  } catch (const base::Error&) {
    return false;  // reading it as a module gives the error
  }
}

std::vector<fleet::FleetModule> read_built_file(std::string_view bytes, const std::string& path,
                                                const std::shared_ptr<const void>& owner,
                                                spec::BuildFlags flags) {
  std::vector<fleet::FleetModule> modules;
  const auto add = [&](const std::string& label, const cuda::HostCode& code,
                       const std::shared_ptr<const void>& holder) {
    fleet::BuiltFile file{holder, code.images(), code.runtime_major(), flags};
    if (file.images.empty()) return;
    for (cuda::Image& image : file.images) {
      if (!jit::always_sees_real_gpu(base::file_name(code.name())))
        image = image.with_recovered_ptx();
    }
    if (!code.files().empty()) file.presenter = presenter_of(code, file.images);
    modules.push_back(
        {.label = label, .built_file = std::make_shared<fleet::BuiltFile>(std::move(file))});
  };
  if (is_thin_ar(bytes)) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      base::format("'{}' is a thin archive, which holds only names", path),
                      "name its objects, which `ar t` lists");
  }
  cuda::HostCode whole(base::file_name(path));
  if (!is_zip(bytes) && !is_ar(bytes)) {
    whole.add(bytes);
    add(path, whole, owner);
  } else {
    const auto archive = std::make_shared<UnpackedArchive>(bytes, path, may_hold_fatbins);
    for (const UnpackedArchive::Member& member : archive->members()) {
      cuda::HostCode own(base::file_name(member.name));
      (is_zip(bytes) ? own : whole).add(member.bytes);
      add(path + ':' + member.name, own, archive);
    }
    add(path, whole, archive);
  }
  if (!modules.empty()) return modules;
  throw base::Error(
      ANYSM_ERROR_BAD_INPUT, base::format("'{}' holds no fatbin", path),
      "name the library that has the kernels; for a program that makes its code as it "
      "runs, record it with ANYSM_RECORD and `anysm run`");
}

std::vector<fleet::FleetModule> open_built_file(const std::string& path, spec::BuildFlags flags) {
  const auto file = std::make_shared<base::MappedFile>(path);
  return read_built_file(file->bytes(), path, file, flags);
}

void add_image_of_fatbin(fleet::FleetModule& module) {
  if (module.packages.empty() || !base::is_file(module.label)) return;
  const auto file = std::make_shared<base::MappedFile>(module.label);
  if (cuda::sniff(file->bytes()) != cuda::BinaryKind::fatbin) return;
  module.built_file =
      read_built_file(file->bytes(), module.label, file, module.packages[0]->summary().flags)[0]
          .built_file;
}

}  // namespace anysm::cli
