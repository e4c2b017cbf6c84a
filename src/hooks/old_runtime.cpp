#include "hooks/old_runtime.hpp"

#include <algorithm>
#include <list>
#include <span>

#include "base/elf.hpp"
#include "base/os/files.hpp"
#include "base/os/mapped_file.hpp"
#include "base/path.hpp"
#include "base/per_process.hpp"
#include "cuda/binary/host_code.hpp"
#include "hooks/linux/loaded_files.hpp"
#include "hooks/substitute.hpp"
#include "jit/image_route.hpp"

namespace anysm::hooks {
namespace {

constexpr int kOldMajor = 11;

std::atomic<bool> has_old_runtime = false;
std::atomic<uint64_t> files_seen = 0;

struct Replaced {
  cuda::FatbinWrapper* wrapper;
  cuda::Image image;
  Substitute substitute{};
  std::string fatbin{};
};

// What the wrappers point at stays until the process ends.
struct OldModules {
  static OldModules& all() {
    static auto* const each = new base::PerProcess<OldModules>;
    return each->get();
  }

  /// Whether it has been replaced, or tried in vain. A library may have taken another's place.
  bool is_done(const Replaced& module) const {
    return std::any_of(replaced.begin(), replaced.end(), [&](const Replaced& old) {
      return old.wrapper == module.wrapper &&
             (old.fatbin.empty() || module.wrapper->fatbin == old.fatbin.data());
    });
  }

  std::mutex mutex;
  std::list<Replaced> replaced;
};

// Building cannot wait for a module's first use here, so only those are built that need it.
bool needs_fitting(const cuda::Image& image, const std::vector<arch::Target>& gpus) {
  return std::any_of(gpus.begin(), gpus.end(), [&](const arch::Target& gpu) {
    if (gpu.ceiling && image.has(cuda::MemberKind::ptx)) return true;
    return image.cubins_for(gpu).empty() && !image.has_ptx_for(gpu);
  });
}

// False if the loader has not finished with the file yet.
bool find_wrappers(const LoadedFile& file, const Machine& machine, std::list<Replaced>& found) {
  const std::string name = base::file_name(file.path);
  if (jit::is_nvidia_library(name) || !base::is_file(file.path)) return true;
  const base::MappedFile mapped(file.path);
  const base::Elf elf(mapped.bytes());
  const base::ElfSection* section = elf.find_section(".nvFatBinSegment");
  if (section == nullptr || file.base + section->address + section->size > file.end) return true;
  const base::ElfSection* strings = elf.find_section(".dynstr");
  const int shared_runtime =
      strings != nullptr ? cuda::shared_runtime_in(elf.content(*strings)) : 0;
  for (cuda::FatbinWrapper& wrapper :
       std::span(reinterpret_cast<cuda::FatbinWrapper*>(file.base + section->address),
                 section->size / sizeof(cuda::FatbinWrapper))) {
    if (wrapper.magic != cuda::FatbinWrapper::kMagic) continue;
    const auto address = reinterpret_cast<uintptr_t>(wrapper.fatbin);
    if (address < file.end - file.base && address < file.base) return false;
    if (address < file.base || address >= file.end) continue;  // it has been replaced
    const base::ElfSection* objects = elf.find_section("__nv_relfatbin");
    if (objects != nullptr && address - file.base - objects->address < objects->size) continue;
    cuda::Image image = cuda::Image::in_memory(name, &wrapper);
    if (!needs_fitting(image, machine.gpus)) continue;
    if ((shared_runtime != 0 ? shared_runtime : image.toolkit().major) <= kOldMajor) {
      found.push_back({&wrapper, std::move(image)});
    }
  }
  return true;
}

void replace_code(Machine& machine, Replaced& module) {
  module.substitute = substitute_for(machine, module.image,
                                     {.gpus = machine.kinds_of_gpu(),
                                      .owner = Owner::of(machine, module.wrapper, nullptr),
                                      .may_split = false});
  if (!module.substitute.fitted) return;
  module.fatbin = module.substitute.fitted->resident_fatbin();
  *module.wrapper = {cuda::FatbinWrapper::kMagic, 1, module.fatbin.data(), nullptr};
}

void fit_new_files(Machine& machine) {
  OldModules& modules = OldModules::all();
  const std::lock_guard lock(modules.mutex);
  const uint64_t count = files_ever_loaded();
  if (count == files_seen) return;
  bool is_complete = true;
  std::list<Replaced> found;
  for (const LoadedFile& file : loaded_files()) {
    try {
      is_complete &= find_wrappers(file, machine, found);
    } catch (const base::Error& error) {
      machine.leave_to_driver(file.path, error);
    }
  }
  std::erase_if(found, [&](const Replaced& module) { return modules.is_done(module); });
  jit::TaskGroup tasks(machine.runtime.workers);
  for (Replaced& module : found) tasks.run([&] { replace_code(machine, module); });
  modules.replaced.splice(modules.replaced.end(), found);
  tasks.wait();
  if (is_complete) files_seen = count;
}

}  // namespace

void note_old_runtime() { has_old_runtime = true; }

void look_for_old_runtime() {
  static std::once_flag once;
  guarded([] {
    std::call_once(once, [] {
      for (const LoadedFile& file : loaded_files()) {  // before 11.3 it gives no other sign
        if (cuda::shared_runtime_in(base::file_name(file.path)) == kOldMajor) note_old_runtime();
      }
    });
    return cuda::kSuccess;
  });
  fit_old_runtimes_modules();
}

void fit_old_runtimes_modules() {
  if (!has_old_runtime || files_ever_loaded() == files_seen) return;
  guarded([] {
    if (Machine* machine = Machine::get()) fit_new_files(*machine);
    return cuda::kSuccess;
  });
}

std::shared_ptr<FittedModule> old_runtimes_module_with(const char* kernel) {
  if (!has_old_runtime) return nullptr;
  OldModules& modules = OldModules::all();
  const std::lock_guard lock(modules.mutex);
  for (const Replaced& module : modules.replaced) {
    const auto& fitted = module.substitute.fitted;
    if (fitted && fitted->find_kernel(kernel) != nullptr) return fitted;
  }
  return nullptr;
}

}  // namespace anysm::hooks
