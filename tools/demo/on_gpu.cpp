#include <anysm/anysm.hpp>
#include <numeric>

#include "base/error.hpp"
#include "base/os/shared_library.hpp"
#include "base/os/system.hpp"
#include "cli/output/table.hpp"
#include "cuda/driver/driver_devices.hpp"
#include "demo/demo.hpp"

namespace anysm::demo {
namespace {

// What any host does for itself: a context and memory. It all goes with the process.
class Gpu {
 public:
  Gpu() {
    cuda::Device device = 0;
    cuda::Context context = nullptr;
    driver_.check(driver_.device_get(&device, 0), "open GPU 0");
    driver_.check(driver_.primary_context_retain(&context, device), "make a context");
    driver_.check(driver_.context_push(context), "use the context");
    std::string why_not;
    const auto library = base::SharedLibrary::open(driver_.path(), why_not);
    if (!library || !library->bind(copy_to_host_, "cuMemcpyDtoH_v2") ||
        !library->bind(fill_, "cuMemsetD8_v2")) {
      driver_.fail(cuda::kNeedsNewerDriver, "copy memory");
    }
  }

  std::string describe() const { return cuda::list_gpus(driver_)[0].describe(); }

  template <class Value>
  Value* zeros(size_t count) const {
    cuda::DevicePointer address = 0;
    driver_.check(driver_.memory_allocate(&address, count * sizeof(Value)), "allocate GPU memory");
    driver_.check(fill_(address, 0, count * sizeof(Value)), "clear GPU memory");
    return reinterpret_cast<Value*>(address);
  }

  template <class Value>
  std::vector<Value> read(const Value* device, size_t count) const {
    std::vector<Value> values(count);
    driver_.check(copy_to_host_(values.data(), reinterpret_cast<cuda::DevicePointer>(device),
                                count * sizeof(Value)),
                  "run the kernels");
    return values;
  }

 private:
  const cuda::Driver& driver_ = cuda::Driver::get();
  cuda::Result (*copy_to_host_)(void*, cuda::DevicePointer, size_t) = nullptr;
  cuda::Result (*fill_)(cuda::DevicePointer, unsigned char, size_t) = nullptr;
};

template <class... Parameters>
Kernel<Parameters...> load_and_report(const Runtime& jit, const DemoKernel& wanted,
                                      cli::Table& table, cli::Output& output) {
  const base::Stopwatch watch;
  auto kernel = jit.load(wanted.package).kernel<Parameters...>(wanted.name);
  const double seconds = watch.seconds();
  const Report report = kernel.report();
  table.add({wanted.name, report.input, report.origin, report.compiler,
             *report.rules == '\0' ? report.verdict
                                   : base::format("{} ({})", report.verdict, report.rules),
             std::to_string(report.registers), milliseconds(seconds)});
  output.json["kernels"].push_back({{"name", wanted.name},
                                    {"input", report.input},
                                    {"origin", report.origin},
                                    {"compiler", report.compiler},
                                    {"verdict", report.verdict},
                                    {"registers", report.registers},
                                    {"seconds", seconds}});
  return kernel;
}

Picture render(const Gpu& gpu, cli::Output& output) {
  cli::Table table({"kernel", "input", "origin", "made by", "runs", ">registers", ">ready in"});
  const Runtime jit;
  const auto trace =
      load_and_report<float*, uint32_t, uint32_t>(jit, demo_kernels()[0], table, output);
  const auto develop = load_and_report<const float*, uint8_t*, uint32_t*, uint32_t>(
      jit, demo_kernels()[1], table, output);

  auto* radiance = gpu.zeros<float>(kValueCount);
  auto* bytes = gpu.zeros<uint8_t>(kValueCount);
  auto* total = gpu.zeros<uint32_t>(1);
  const base::Stopwatch watch;
  trace.launch(cover(kWidth, kHeight), radiance, kWidth, kHeight);
  develop.launch(cover(kValueCount), radiance, bytes, total, kValueCount);
  Picture picture = gpu.read(bytes, kValueCount);
  output.line(base::format("{}\nRendered in {}; compiles: {}.", table.text(),
                           milliseconds(watch.seconds()), jit.counters().compiles));
  output.json["compiles"] = jit.counters().compiles;
  if (gpu.read(total, 1)[0] != std::accumulate(picture.begin(), picture.end(), 0U)) {
    throw base::Error(ANYSM_ERROR_INTERNAL, "the GPU's sum of the picture is wrong",
                      "report this, with the output of `anysm doctor`");
  }
  return picture;
}

}  // namespace

Picture render_on_gpu(cli::Output& output) {
  const Gpu gpu;
  output.json["gpu"] = gpu.describe();
  output.line(gpu.describe() + "\n\n");
  try {
    return render(gpu, output);
  } catch (const Error& error) {
    throw base::Error(error.code(), error.what());
  }
}

}  // namespace anysm::demo
