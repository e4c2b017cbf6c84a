// The hooks through which host code learns a GPU's compute capability and its shared memory: the
// driver's own functions, and what linux/redirect.hpp passes on from the shared CUDA runtime and
// from PyTorch. A static CUDA runtime is part of its file, and calls the driver from there.
#include <array>
#include <cstring>
#include <map>

#include "base/path.hpp"
#include "base/per_process.hpp"
#include "cuda/binary/host_code.hpp"
#include "hooks/host_files.hpp"
#include "hooks/linux/redirect.hpp"

namespace anysm::hooks {
namespace {

constexpr std::array kCorrected{cuda::kComputeMajor, cuda::kComputeMinor,
                                cuda::kSharedBytesPerMultiprocessor, cuda::kSharedBytesOptIn};

int corrected(int value, int attribute, const jit::World& world) {
  if (attribute == cuda::kComputeMajor) return world.sm.major();
  if (attribute == cuda::kComputeMinor) return world.sm.number % 10;
  if (!world.limits) return value;
  const arch::SharedMemory most = arch::shared_memory_of(*world.limits);
  return std::min(value,
                  attribute == cuda::kSharedBytesOptIn ? most.per_block : most.per_multiprocessor);
}

Result correct_attribute(Result result, int* value, int attribute, cuda::Device device,
                         const void* asker) {
  if (result != cuda::kSuccess || std::ranges::find(kCorrected, attribute) == kCorrected.end())
    return result;
  return guarded([&] {
    Machine* const machine = Machine::get();
    if (HostFile* file = machine != nullptr ? HostFile::at(*machine, asker) : nullptr)
      *value = corrected(*value, attribute, file->world_on(device));
    return result;
  });
}

// Where cudaDeviceProp has the attributes of kCorrected. The low half of a size comes first.
struct PropertiesLayout {
  size_t size;
  std::array<size_t, kCorrected.size()> offsets;
};

PropertiesLayout layout_for(const HostFile& asker) {
  static const int kLoadedRuntime = [] {
    for (const LoadedFile& file : loaded_files()) {
      if (const int major = cuda::shared_runtime_in(base::file_name(file.path))) return major;
    }
    return 0;
  }();
  const int major = asker.shared_runtime() != 0 ? asker.shared_runtime() : kLoadedRuntime;
  if (major >= 13) return {1008, {360, 364, 624, 672}};
  return {major == 12 ? 1032U : 728U, {360, 364, 640, 696}};
}

int integer_at(const void* properties, size_t offset) {
  int value = 0;
  std::memcpy(&value, static_cast<const char*>(properties) + offset, sizeof value);
  return value;
}

void correct_properties(void* properties, const PropertiesLayout& layout, const jit::World& world) {
  for (size_t i = 0; i < kCorrected.size(); ++i) {
    const int value = corrected(integer_at(properties, layout.offsets[i]), kCorrected[i], world);
    std::memcpy(static_cast<char*>(properties) + layout.offsets[i], &value, sizeof value);
  }
}

// PyTorch gives out its own copy, which it goes on using itself.
void* corrected_copy(const void* properties, const PropertiesLayout& layout,
                     const jit::World& world) {
  struct Copies {
    std::mutex mutex;
    std::map<std::pair<const void*, const jit::World*>, std::vector<uint64_t>> all;
  };
  static auto* const each = new base::PerProcess<Copies>;
  Copies& copies = each->get();
  const std::lock_guard lock(copies.mutex);
  std::vector<uint64_t>& copy = copies.all[{properties, &world}];
  if (copy.empty()) {
    copy.resize(layout.size / sizeof copy[0]);
    std::memcpy(copy.data(), properties, layout.size);
    correct_properties(copy.data(), layout, world);
  }
  return copy.data();
}

void* correct_answer(Query query, const void* asker, void* answer, int argument) {
  Machine* const machine = Machine::get();
  HostFile* const file = machine != nullptr ? HostFile::at(*machine, asker) : nullptr;
  if (file == nullptr || answer == nullptr) return answer;
  const PropertiesLayout layout = layout_for(*file);
  if (query == Query::properties) {
    correct_properties(answer, layout, file->world_on(argument));
    return answer;
  }
  const std::optional<cuda::Device> device = machine->device_with(
      {integer_at(answer, layout.offsets[0]) * 10 + integer_at(answer, layout.offsets[1])});
  if (!device) return answer;
  const jit::World& world = file->world_on(*device);
  const bool is_real = world.sm == machine->gpus[*device].sm && !world.limits;
  return is_real ? answer : corrected_copy(answer, layout, world);
}

}  // namespace

ANYSM_HOOK cuDeviceGetAttribute(int* value, int attribute, cuda::Device device) {
  return correct_attribute(real().cuDeviceGetAttribute(value, attribute, device), value, attribute,
                           device, ANYSM_CALLER);
}

ANYSM_HOOK cuDeviceComputeCapability(int* major, int* minor, cuda::Device device) {
  Result result = real().cuDeviceComputeCapability(major, minor, device);
  result = correct_attribute(result, major, cuda::kComputeMajor, device, ANYSM_CALLER);
  return correct_attribute(result, minor, cuda::kComputeMinor, device, ANYSM_CALLER);
}

/// For anysm's own library, which builds for the real GPU whatever its file is told.
ANYSM_HOOK anysm_hooks_real_attribute(int* value, int attribute, cuda::Device device) {
  return real().cuDeviceGetAttribute(value, attribute, device);
}

extern "C" __attribute__((visibility("default"))) CorrectAnswer anysm_hooks_correct_answer;

void* anysm_hooks_correct_answer(Query query, const void* asker, void* answer, int second,
                                 int third) {
  if (query == Query::attribute) {
    correct_attribute(cuda::kSuccess, static_cast<int*>(answer), second, third, asker);
    return answer;
  }
  guarded([&] {
    answer = correct_answer(query, asker, answer, second);
    return cuda::kSuccess;
  });
  return answer;
}

}  // namespace anysm::hooks
