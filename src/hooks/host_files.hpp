#pragma once

#include <memory>

#include "base/os/mapped_file.hpp"
#include "hooks/linux/loaded_files.hpp"
#include "hooks/machine.hpp"
#include "jit/presenting.hpp"

namespace anysm::hooks {

/// A program or library as it is on disk, with what its host code is told: see jit/presenting.hpp.
/// Each is read once, and lasts as long as the process. Thread-safe.
class HostFile {
 public:
  /// The one that this address is in; null if it is in none. Quick after the first time.
  static HostFile* at(Machine& machine, const void* address);
  /// One that need not be loaded.
  static HostFile& named(Machine& machine, const std::string& path);

  HostFile(Machine& machine, const LoadedFile& file, bool can_be_told);

  const std::string& name() const { return name_; }
  const jit::Presenter& presenter() const { return *presenter_; }
  /// The major version of the shared CUDA runtime that it names, or 0.
  int shared_runtime() const { return shared_runtime_; }
  /// What it is told about the GPU of this ordinal. The first call reports it.
  const jit::World& world_on(cuda::Device device);
  /// Under ANYSM_MAX_ARCH, warns once if that GPU could not run this image of the file's.
  void warn_if_rehearsed_gpu_lacks(const cuda::Image& image, const arch::Target& gpu);

 private:
  void read(const std::string& path, jit::Presenter::File& file);

  Machine& machine_;
  std::string name_;
  std::unique_ptr<base::MappedFile> bytes_;
  int shared_runtime_ = 0;
  std::optional<jit::Presenter> presenter_;
  std::vector<std::atomic<const jit::World*>> worlds_;  // by the GPUs' ordinals
  std::atomic<bool> has_warned_ = false;
};

/// Says who is told what, and why a rule of --present is not followed.
void report_world(Machine& machine, const std::string& who, const jit::World& world,
                  const arch::Target& gpu);

}  // namespace anysm::hooks
