#include "hooks/host_files.hpp"

#include <map>

#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/per_process.hpp"
#include "base/python_distribution.hpp"
#include "base/strings.hpp"
#include "cuda/binary/device_queries.hpp"
#include "cuda/binary/host_code.hpp"
#include "hooks/linux/redirect.hpp"
#include "hooks/linux/relocations.hpp"
#include "jit/advice.hpp"
#include "jit/image_route.hpp"

namespace anysm::hooks {
namespace {

struct HostFiles {
  static HostFiles& all() {
    static auto* const each = new base::PerProcess<HostFiles>;
    return each->get();
  }

  // A file's identity has its size and time, since another may take its place while it is unloaded.
  HostFile& find_or_read(Machine& machine, const LoadedFile& file, bool can_be_told) {
    const base::FileInfo info = base::file_info(file.path).value_or(base::FileInfo{});
    auto& known = files[{base::real_path(file.path), info.size, info.modified_ns, can_be_told}];
    if (!known) known = std::make_unique<HostFile>(machine, file, can_be_told);
    return *known;
  }

  std::mutex mutex;
  std::map<std::tuple<std::string, uint64_t, int64_t, bool>, std::unique_ptr<HostFile>> files;
  std::map<uintptr_t, std::pair<uintptr_t, HostFile*>> by_end;  // with their starts
  uint64_t files_unloaded = 0;                                  // when `by_end` was begun
};

// Whether the hooks see each query that the file sends to the shared runtime or to PyTorch.
bool are_queries_redirected(const LoadedFile& file) {
  bool are_all = true;
  DynamicSection(file.base, file.dynamic_section).for_each_import([&](const Import& import) {
    if (query_named(import.name) == Query::none || *import.slot == nullptr) return;
    const std::string target = file_at(*import.slot).path;  // the auditor is not among the files
    are_all &= target.empty() || base::file_name(target).starts_with("libanysm_");
  });
  return are_all;
}

// A library belongs to the Python packages that it is in, and to its distribution.
bool is_named(const std::string& name, const std::string& path) {
  if (jit::names_file(name, path)) return true;
  const std::string folder = '/' + base::join(base::split(name, "."), "/") + '/';
  const size_t at = path.rfind(folder);
  if (at != std::string::npos && base::is_file(path.substr(0, at) + folder + "__init__.py"))
    return true;
  const std::optional<base::PythonDistribution> distribution = base::distribution_of(path);
  return distribution && distribution->name == base::normal_distribution_name(name);
}

}  // namespace

HostFile* HostFile::at(Machine& machine, const void* address) {
  const auto number = reinterpret_cast<uintptr_t>(address);
  const uint64_t unloaded = files_ever_unloaded();
  HostFiles& all = HostFiles::all();
  const std::lock_guard lock(all.mutex);
  if (std::exchange(all.files_unloaded, unloaded) != unloaded) all.by_end.clear();
  const auto known = all.by_end.upper_bound(number);
  if (known != all.by_end.end() && known->second.first <= number) return known->second.second;
  const LoadedFile file = file_at(address);
  if (file.path.empty()) return nullptr;
  const bool can_be_told =
      jit::always_sees_real_gpu(base::file_name(file.path)) || are_queries_redirected(file);
  HostFile& found = all.find_or_read(machine, file, can_be_told);
  all.by_end[file.end] = {file.start, &found};
  return &found;
}

HostFile& HostFile::named(Machine& machine, const std::string& path) {
  HostFiles& all = HostFiles::all();
  const std::lock_guard lock(all.mutex);
  return all.find_or_read(machine, {path}, true);
}

HostFile::HostFile(Machine& machine, const LoadedFile& file, bool can_be_told)
    : machine_(machine), name_(base::file_name(file.path)), worlds_(machine.gpus.size()) {
  const bool may_be_told = !jit::always_sees_real_gpu(name_);
  jit::Presenter::File contents{
      .name = name_, .is_program = file.is_program, .can_be_told = can_be_told};
  if (may_be_told || machine.runtime.settings.max_arch) read(file.path, contents);
  const auto names_it = [&](const std::string& name) {
    return may_be_told && is_named(name, file.path);
  };
  presenter_.emplace(std::move(contents), machine.present.only_truth,
                     machine.present.sm_for(names_it));
}

// A file that cannot be read is told the truth, and is taken to ask for it.
void HostFile::read(const std::string& path, jit::Presenter::File& file) {
  try {
    bytes_ = std::make_unique<base::MappedFile>(path);
    cuda::HostCode code(name_);
    code.add(bytes_->bytes(), true);
    file.images = code.images();
    for (cuda::Image& image : file.images) {
      const auto lacks_code = [&](const arch::Target& gpu) {
        return gpu.ceiling || image.cubins_for(gpu).empty();
      };
      if (!jit::always_sees_real_gpu(name_) && std::ranges::any_of(machine_.gpus, lacks_code))
        image = image.with_recovered_ptx();
    }
    file.asks = [bytes = bytes_->bytes()] { return cuda::may_ask_for_capability(bytes); };
    shared_runtime_ = code.shared_runtime();
  } catch (const base::Error& error) {
    machine_.report(base::format("'{}' cannot be read: {}", name_, error.cause()));
  }
}

const jit::World& HostFile::world_on(cuda::Device device) {
  std::atomic<const jit::World*>& known = worlds_.at(device);
  if (const jit::World* world = known) return *world;
  const arch::Target& gpu = machine_.gpus[device];
  const jit::World& world = presenter_->world_on(gpu);
  const bool is_new =
      std::ranges::none_of(worlds_, [&](const auto& other) { return other == &world; });
  if (known.exchange(&world) == nullptr && is_new)
    report_world(machine_, base::format("'{}'", name_), world, gpu);
  return world;
}

void HostFile::warn_if_rehearsed_gpu_lacks(const cuda::Image& image, const arch::Target& gpu) {
  if (!gpu.ceiling || has_warned_) return;
  const arch::Target older{*gpu.ceiling};
  const std::vector<cuda::Image>& all = presenter_->file().images;
  const bool has_code =
      jit::always_sees_real_gpu(name_)
          ? all.empty() || jit::any_serves(all, older)
          : jit::route_of(image, older) != jit::Route::no_code || !image.has_kernels();
  if (has_code || has_warned_.exchange(true)) return;
  machine_.runtime.log.warn(base::format(
      "'{}' has no code for {}, and runs here only because the GPU is really {}\n  fix: {}", name_,
      older.sm.name(), gpu.sm.name(),
      jit::advice_for_build(image.toolkit(), older, jit::is_nvidia_library(name_))));
}

void report_world(Machine& machine, const std::string& who, const jit::World& world,
                  const arch::Target& gpu) {
  if (const auto& refusal = world.refused_rule)
    machine.runtime.log.warn_once(refusal->what(), refusal->what());
  if (!machine.is_reporting()) return;
  const std::string limit =
      world.limits ? base::format(", with {} KB of shared memory",
                                  arch::shared_memory_of(*world.limits).per_block >> 10)
                   : "";
  machine.report(base::format("{} is told {}{}{} on {}: {}", who,
                              world.is_presented ? "" : "the truth, ", world.sm.name(), limit,
                              gpu.gpu_name, world.reason));
}

}  // namespace anysm::hooks
