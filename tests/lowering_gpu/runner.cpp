#include "lowering_gpu/runner.hpp"

#include "base/error.hpp"
#include "base/os/shared_library.hpp"

namespace anysm::test {

const PtxRunner* PtxRunner::get(std::string& why_not) {
  try {
    static const PtxRunner kRunner;
    return &kRunner;
  } catch (const base::Error& error) {
    why_not = error.cause();
    return nullptr;
  }
}

PtxRunner::PtxRunner() : driver_(cuda::Driver::get()) {
  cuda::Device device = 0;
  int major = 0;
  driver_.check(driver_.device_get(&device, 0), "find a GPU");
  driver_.check(driver_.device_get_attribute(&major, cuda::kComputeMajor, device), "ask its SM");
  if (major < 9 || driver_.version < arch::Cuda{12, 8}) {
    throw base::Error(ANYSM_ERROR_UNSUPPORTED, "the native forms need sm_90 and CUDA 12.8");
  }
  cuda::Context context = nullptr;
  driver_.check(driver_.primary_context_retain(&context, device), "make a context");
  driver_.check(driver_.context_push(context), "use the context");
  std::string why_not;
  const auto library = base::SharedLibrary::open(driver_.path(), why_not).value();
  library.bind(copy_to_device_, "cuMemcpyHtoD_v2");
  library.bind(copy_to_host_, "cuMemcpyDtoH_v2");
}

KernelOutput PtxRunner::run(const std::string& ptx, const std::string& kernel, const Workload& work,
                            size_t threads) const {
  cuda::Module module = nullptr;
  cuda::Function function = nullptr;
  driver_.check(driver_.module_load(&module, ptx.c_str(), 0, nullptr, nullptr), "load the PTX");
  driver_.check(driver_.module_get_function(&function, module, kernel.c_str()), "find the kernel");
  cuda::DevicePointer inputs = upload(work.inputs, threads);
  cuda::DevicePointer results = upload(workload_of(Inputs::zeros).memory, threads);
  cuda::DevicePointer memory = upload(work.memory, threads);
  std::array<void*, 3> arguments{&inputs, &results, &memory};
  driver_.check(driver_.launch(function, threads / kFormBlock, 1, 1, work.block, 1, 1, 0, nullptr,
                               arguments.data(), nullptr),
                "launch the kernel");
  KernelOutput output{download_and_free(results, threads), download_and_free(memory, threads)};
  driver_.check(driver_.memory_free(inputs), "free memory");
  driver_.check(driver_.module_unload(module), "unload the module");
  return output;
}

cuda::DevicePointer PtxRunner::upload(const std::vector<Record>& records, size_t count) const {
  cuda::DevicePointer pointer = 0;
  driver_.check(driver_.memory_allocate(&pointer, count * sizeof(Record)), "allocate memory");
  driver_.check(copy_to_device_(pointer, records.data(), count * sizeof(Record)), "copy inputs");
  return pointer;
}

std::vector<Record> PtxRunner::download_and_free(cuda::DevicePointer pointer, size_t count) const {
  std::vector<Record> records(count);
  driver_.check(copy_to_host_(records.data(), pointer, count * sizeof(Record)), "run the kernel");
  driver_.check(driver_.memory_free(pointer), "free memory");
  return records;
}

}  // namespace anysm::test
