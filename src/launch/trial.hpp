#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/loaded_kernel.hpp"
#include "launch/parameter_type.hpp"

// Stands between the tuner's candidates and the GPU. It repeats and times each launch, and keeps a
// copy of all memory that the launch may write, so that the author's data can be put back.
namespace anysm::launch {

struct Buffer {
  cuda::DevicePointer address = 0;
  size_t size = 0;
  Element element{};

  bool holds(cuda::DevicePointer pointer) const { return pointer - address < size; }
};

/// Serves one context, one candidate at a time, and one thread.
class Trial {
 public:
  /// What a candidate's launches came to.
  struct Outcome {
    double seconds = 0;
    size_t launches = 0;
    std::optional<base::Error> misfit{};  // a launch that the GPU did not take
    std::optional<base::Error> fault{};   // one that has spoiled the context
  };

  /// `declared` is copied for every launch. Its context must be current for all other calls.
  Trial(const load::ActiveContext& context, std::vector<Buffer> declared);
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  /// A candidate that is clearly slower than `best_seconds` is repeated less.
  void begin(double best_seconds, int repeats);
  /// Memory that is copied if this candidate's kernels get a pointer into it that is not to const.
  void offer(const Buffer& buffer) { offered_.push_back(buffer); }
  /// Throws Error (invalid_argument) if the kernel may write memory that it cannot put back.
  void launch(LoadedKernel& code, const load::ActiveContext& context, const anysm_launch& shape,
              void** arguments);
  /// Waits for the GPU, and notes a fault.
  const Outcome& finish();
  /// Whether the launches have changed any byte.
  bool has_changed_data() const;
  std::string download(const Buffer& buffer) const;
  /// Undoes all launches since begin().
  void restore();

 private:
  struct Copy {
    Buffer original;
    cuda::DevicePointer kept = 0;
  };

  std::vector<Buffer> written_by(const LoadedKernel& code, void** arguments) const;
  std::optional<Buffer> memory_from(cuda::DevicePointer address) const;
  std::vector<Buffer> tables_of(const LoadedKernel& code, void** arguments) const;
  void check_tables(const LoadedKernel& code, void** arguments,
                    const std::vector<Buffer>& kept) const;
  void keep(const Buffer& buffer, cuda::Stream stream);
  void put_back(size_t first, cuda::Stream stream) const;
  double time_once(LoadedKernel& code, const anysm_launch& shape, void** arguments);
  void wait(cuda::Result result);

  const cuda::Driver& driver_;
  load::ContextRef context_;
  std::vector<Buffer> declared_;
  std::vector<Buffer> offered_;
  std::vector<Copy> copies_;
  std::multimap<size_t, cuda::DevicePointer> spare_;  // by size; allocating is slow
  cuda::Event start_ = nullptr;
  cuda::Event end_ = nullptr;
  double best_seconds_ = 0;
  int repeats_ = 0;
  Outcome outcome_;
};

}  // namespace anysm::launch
