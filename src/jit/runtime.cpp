#include "jit/runtime.hpp"

#include <algorithm>
#include "base/error.hpp"
#include "base/os/store_files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "jit/entry/keys.hpp"

namespace anysm::jit {
namespace {

// cuda_runtime_api.h states its version in the first 7 KB of 600.
constexpr size_t kVersionHeadSize = 16 << 10;

Installation examine(const cuda::Tool& tool) {
  Installation found{tool.id, {{tool.path, base::file_info(tool.path).value_or(base::FileInfo{})}}};
  if (tool.kind != cuda::ToolKind::nvrtc) return found;
  for (const std::string& folder : cuda::toolkit_include_folders(tool)) {
    for (const char* has_version : {"cuda_runtime_api.h", "cub/version.cuh"}) {
      const std::string path = base::join_path(folder, has_version);
      const auto file = base::file_info(path);
      if (!file) continue;
      found.files[path] = *file;
      try {
        const std::string head = base::read_range(path, 0, kVersionHeadSize);
        found.id += base::format("+{}-{}", file->size, base::hash(head).hex());
      } catch (const base::Error&) {
        continue;  // nor can the compiler read it
      }
    }
  }
  return found;
}

}  // namespace

Runtime::Runtime(Settings chosen, base::Log::Callback callback,
                 std::shared_ptr<cuda::Compilers> shared)
    : settings(std::move(chosen)),
      log(settings.log_level, std::move(callback)),
      cache(settings.cache, log),
      compilers(shared ? std::move(shared) : std::make_shared<cuda::Compilers>(settings.jobs)),
      workers(settings.jobs) {}

Runtime::Runtime(Settings chosen, const Runtime& parent)
    : settings(std::move(chosen)),
      log(parent.log.level(), parent.log.callback()),
      cache(settings.cache, log),
      compilers(parent.compilers),
      workers(settings.jobs) {}

compile::BuildContext Runtime::context_for(arch::Target target) {
  const cuda::Toolchains& found = search(true);
  compile::BuildContext context{std::move(target), found.tools, log, *compilers};
  context.limit.seconds = settings.time_limit_seconds;
  context.safe_kernels = settings.safe_kernels;
  context.rejected_tools = found.rejected;
  context.record.failure = found.failure;
  return context;
}

const cuda::Toolchains& Runtime::toolchains() { return search(false); }

const Installation& Runtime::installation(const cuda::Tool& tool) const {
  const std::lock_guard lock(search_mutex_);
  return installations_.at(tool.id);
}

const cuda::Toolchains& Runtime::search(bool again_after_failure) {
  const std::lock_guard lock(search_mutex_);
  if (is_search_stale_.exchange(false) || searches_.empty() ||
      (again_after_failure && searches_.front().failure)) {
    cuda::Toolchains found = cuda::find_toolchains(settings.search);
    const bool is_as_before = !searches_.empty() && !found.failure && !searches_.front().failure &&
                              std::ranges::equal(found.tools, searches_.front().tools, {},
                                                 &cuda::Tool::id, &cuda::Tool::id);
    if (is_as_before) return searches_.front();
    for (const cuda::Tool& tool : found.tools) installations_.try_emplace(tool.id, examine(tool));
    searches_.push_front(std::move(found));
  }
  return searches_.front();
}

void Runtime::record(const spec::Package& package) {
  if (settings.record_folder.empty()) return;
  // A file for each request, named by its content, so that any number of processes can record.
  const std::string path = base::join_path(settings.record_folder,
                                           module_key(package.summary()).digest().hex() + ".anysm");
  if (base::is_file(path)) return;
  try {
    // It holds source, so it is private, as the cache is.
    base::make_folders(settings.record_folder);
    const std::string draft = base::join_path(settings.record_folder, '.' + base::unique_name());
    if (const std::error_code error =
            base::publish(draft, path, spec::write_package(package.spec()))) {
      throw base::Error(
          ANYSM_ERROR_IO,
          base::format("cannot write '{}': {}", path, base::error_text(error.value())),
          "name a writable folder");
    }
  } catch (const base::Error& error) {
    log.warn_once("record", std::string("ANYSM_RECORD: ") + error.what());
  }
}

}  // namespace anysm::jit
