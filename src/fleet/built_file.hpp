#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/os/mapped_file.hpp"
#include "cuda/binary/image.hpp"
#include "jit/presenting.hpp"
#include "spec/resolved_spec.hpp"

// The GPU code of a program, a library, an object or an archive, and how much of it a GPU's driver
// can run with no help. That takes little more than the headers of its fatbins.
namespace anysm::fleet {

/// How many modules the driver can run on one GPU, of one file or of several.
class Coverage {
 public:
  void count(const cuda::Image& image, bool is_served);
  void add(const Coverage& other);

  size_t served() const { return served_; }
  /// Whether the GPU is among those that the code was built for, so that host code can be expected
  /// to leave the other modules alone. Modules for particular GPUs are built for fewer families
  /// than the general ones, so they do not count against that. Nor does one stray module count for
  /// it.
  bool is_built_for_gpu() const;

 private:
  size_t served_ = 0;
  size_t most_families_served_ = 0;
  std::map<size_t, size_t> lacking_by_families_;
};

/// A file on one GPU and driver. Modules with no kernels do not count.
struct FileOnGpu {
  Coverage coverage;
  std::vector<size_t> lacking{};  // the images that the driver alone cannot run, ascending
  bool has_cubins = false;
  bool needs_driver_jit = false;
  bool needs_unpacking = false;  // of cubins, which the hooks do for an old driver
};

/// Thread-safe.
class BuiltFile {
 public:
  struct Contents {
    std::string name;
    /// What the views point into, unless the caller keeps the bytes.
    std::vector<std::shared_ptr<const base::MappedFile>> mappings{};
    std::vector<cuda::Image> images{};
    std::vector<std::string_view> host_code{};  // its ELF files
    int runtime_major = 0;  // of the CUDA runtime that it is linked with; 0 for none
    bool is_for_windows = false;
    spec::BuildFlags flags{};
  };

  explicit BuiltFile(Contents contents);

  const Contents& contents() const { return contents_; }
  const std::vector<cuda::Image>& images() const { return contents_.images; }
  bool has_kernels(size_t image) const { return has_kernels_.at(image); }
  bool has_kernels() const;
  bool is_nvidias() const;
  /// Whether the hooks would build its PTX. They leave NVIDIA's libraries alone, and Windows has
  /// none.
  bool can_be_fitted() const { return !is_nvidias() && !contents_.is_for_windows; }
  void release_pages() const;

  const FileOnGpu& on(const arch::Target& target) const;
  /// About how much PTX the hooks would build.
  uint64_t bytes_to_build(const arch::Target& target) const;
  /// Why the lacking modules do not run, as a statement about the whole file, with the fix.
  base::Error lack_of_code(const arch::Target& target) const;

  /// With the PTX of its line information, where the hooks would take that.
  cuda::Image recovered_image(size_t index, const arch::Target& target) const;
  /// Null for fatbins that come with no host code. It may unpack a cubin of every lacking module.
  const jit::Presenter* presenter(const arch::Target& target) const;
  /// The image as the hooks would treat it on this GPU.
  cuda::Image image_for(size_t index, const arch::Target& target) const;

 private:
  struct Known {
    std::once_flag surveyed;
    FileOnGpu survey;
    std::once_flag presented;
    std::optional<jit::Presenter> presenter;
    std::once_flag explained;
    std::optional<base::Error> lack;
  };

  Known& known_of(const arch::Target& target) const;
  FileOnGpu survey(const arch::Target& target) const;
  base::Error explain_lack(const arch::Target& target) const;

  Contents contents_;
  std::vector<bool> has_kernels_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Known> by_target_;
};

}  // namespace anysm::fleet
