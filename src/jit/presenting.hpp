#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "cuda/binary/image.hpp"

// Host code often chooses a launch shape by the GPU's compute capability, while its kernel chose by
// __CUDA_ARCH__. So a file whose kernels are built from PTX for another SM must be told that SM.
// This is the policy, which the hooks, `check` and `warm` all follow. docs/unchanged-programs.md
// has it as a table.
namespace anysm::jit {

/// ANYSM_PRESENT.
struct PresentSetting {
  struct Rule {
    arch::Sm sm;
    std::string name;  // of a file, a Python package or a distribution
  };

  /// Throws Error (invalid_argument), also for a name that must always be told the truth.
  static PresentSetting parse(std::string_view text);
  /// The SM of the last rule for whose name `matches` holds.
  std::optional<arch::Sm> sm_for(const std::function<bool(const std::string&)>& matches) const;

  bool only_truth = false;
  std::vector<Rule> rules{};
};

/// Whether a rule's name is this file's, with or without its folder and its extensions.
bool names_file(std::string_view name, std::string_view path);

/// NVIDIA's and PyTorch's libraries have kernels that are empty in the cubins of other SMs, and the
/// shared CUDA runtime answers for them. They see the real GPU, even under ANYSM_MAX_ARCH.
bool always_sees_real_gpu(std::string_view file_name);

/// What some host code is told about one GPU.
struct World {
  arch::Sm sm;
  std::string reason;
  /// Whether `sm` is neither the GPU's nor that of ANYSM_MAX_ARCH.
  bool is_presented = false;
  /// The older GPU whose shared memory it is told of, under ANYSM_MAX_ARCH.
  std::optional<arch::Sm> limits{};
  /// Why the SM that ANYSM_PRESENT gives it is not shown.
  std::optional<base::Error> refused_rule{};
};

/// Applies the policy to one program or library. Thread-safe.
class Presenter {
 public:
  struct File {
    std::string name;
    std::vector<cuda::Image> images{};
    bool is_program = false;
    /// Whether its code may ask for the compute capability. It is called once at most.
    std::function<bool()> asks = [] { return true; };
    /// False if it has a way of asking that the hooks do not see.
    bool can_be_told = true;
  };

  /// `wanted` is the SM that ANYSM_PRESENT gives the file.
  Presenter(File file, bool only_truth, std::optional<arch::Sm> wanted);

  const File& file() const { return file_; }
  bool only_truth() const { return only_truth_; }
  bool asks() const;
  /// It reads the headers of the images, and unpacks code only if some cannot run as they are.
  const World& world_on(const arch::Target& gpu) const;
  /// Why it would be unsafe to tell the file of that SM.
  std::optional<base::Error> obstacle_to(arch::Sm wanted, const arch::Target& gpu) const;
  /// One of the file's images, without any code that would be chosen over that for its world.
  cuda::Image code_for(const cuda::Image& image, const arch::Target& gpu) const;
  /// Why kernels that were built from an image, as code_for() gives it, must not run. `cuda_arch`
  /// is what they were compiled for. The cause completes "the kernel cannot run: ".
  std::optional<base::Error> disagreement(const cuda::Image& image, int cuda_arch,
                                          const arch::Target& gpu) const;

 private:
  World decide(const arch::Target& gpu) const;
  World truth_on(const arch::Target& gpu) const;
  World by_modules(const arch::Target& gpu) const;

  File file_;
  bool only_truth_;
  std::optional<arch::Sm> wanted_;

  mutable std::mutex mutex_;
  mutable std::map<std::string, World> worlds_;
  mutable std::optional<bool> asks_;
};

}  // namespace anysm::jit
