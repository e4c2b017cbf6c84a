#include "runtime/engine.hpp"

#include "base/error.hpp"
#include "base/path.hpp"

namespace anysm::runtime {

Engine::Engine(Settings chosen, base::Log::Callback callback)
    : settings(std::move(chosen)),
      log(settings.log_level, std::move(callback)),
      cache(settings.cache, log),
      workers(settings.jobs) {}

const cuda::Toolchains& Engine::toolchains() {
  std::call_once(searched_, [&] {
    toolchains_ = cuda::find_toolchains(settings.search);
    for (const cuda::Tool& tool : toolchains_.tools) {
      stamps_[tool.id] = base::file_info(tool.path).value_or(base::FileInfo{});
    }
  });
  return toolchains_;
}

void Engine::record(const build::Package& package, base::Digest identity) {
  if (settings.record_folder.empty()) return;
  // A file for each request, named by its content, so that any number of processes can record.
  const std::string path = base::join_path(settings.record_folder, identity.hex() + ".anysm");
  if (base::is_file(path)) return;
  try {
    base::make_folders(settings.record_folder);
    base::write_file(path, build::write_package(package.spec()));
  } catch (const base::Error& error) {
    log.warn_once("record", std::string("ANYSM_RECORD: ") + error.what());
  }
}

}  // namespace anysm::runtime
