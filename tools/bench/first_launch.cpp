#include <anysm/anysm.hpp>
#include <future>

#include "base/os/files.hpp"
#include "base/os/mapped_file.hpp"
#include "base/strings.hpp"
#include "gpu.hpp"
#include "probe.hpp"

namespace anysm::bench {
namespace {

// A host that is about to need its first kernel, with the driver's functions at hand.
struct Host {
  Laps start() const {
    wait_for_turn();
    gpu.clear();
    return {};
  }

  cuda::Module load(const std::string& image) const {
    cuda::Module module = nullptr;
    module_load(&module, image.c_str());
    return module;
  }

  Figures run(cuda::Module module, const std::string& name, Laps& laps) {
    cuda::Function function = nullptr;
    get_function(&function, module, name.c_str());
    laps.end("load");
    gpu.launch(function);
    return finish(laps);
  }

  Figures run(const UntypedKernel& kernel, Laps& laps) {
    kernel.launch_with(grid(gpu.blocks(), Gpu::kBlock), gpu.arguments());
    return finish(laps);
  }

  Figures finish(Laps& laps) const {
    gpu.finish();
    laps.end("launch");
    Figures figures = laps.figures();
    figures["checksum"] = gpu.checksum();
    return figures;
  }

  Gpu gpu{4096};
  Library::Function module_load = gpu.driver["cuModuleLoadData"];
  Library::Function get_function = gpu.driver["cuModuleGetFunction"];
};

// Mapped and untouched, as data that is embedded in a program is.
anysm_package embedded(const base::MappedFile& file) {
  return {file.bytes().data(), file.bytes().size()};
}

UntypedKernel checked_kernel(const Module& module, const std::string& name) {
  return module.kernel<const unsigned*, unsigned*, unsigned>(name);
}

// `arguments` have the options from the fourth on.
std::string compile_by_hand(const Library& nvrtc, const std::string& source,
                            const Arguments& arguments) {
  std::vector<const char*> options;
  for (size_t i = 3; i < arguments.size(); ++i) options.push_back(arguments[i].c_str());
  void* program = nullptr;
  size_t size = 0;
  nvrtc["nvrtcCreateProgram"](&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  nvrtc["nvrtcCompileProgram"](program, static_cast<int>(options.size()), options.data());
  nvrtc["nvrtcGetCUBINSize"](program, &size);
  std::string cubin(size, '\0');
  nvrtc["nvrtcGetCUBIN"](program, cubin.data());
  nvrtc["nvrtcDestroyProgram"](&program);
  return cubin;
}

constexpr size_t kCopies = 16;

// Of a source or of PTX. No cache takes one for another.
std::vector<std::string> copies_of(const std::string& path) {
  const std::string text = base::read_file(path);
  const bool is_source = path.ends_with(".cu");
  std::vector<std::string> copies;
  for (size_t i = 0; i < kCopies; ++i) {
    copies.push_back(text + (is_source ? base::format("__global__ void copy{}() {{}}\n", i)
                                       : base::format("// copy {}\n", i)));
  }
  return copies;
}

// `run` gives the figures of one trace.
template <class Run>
Figures time_traces(const std::vector<std::string>& traces, Run run) {
  run(traces[0]);
  const base::Stopwatch watch;
  Figures figures;
  for (size_t i = 1; i < traces.size(); ++i) figures = run(traces[i]);
  figures["total"] = watch.seconds() / static_cast<double>(traces.size() - 1);
  return figures;
}

std::vector<std::string> read_names(const std::string& path) {
  return base::split(base::read_file(path), "\n");
}

}  // namespace

Figures first_by_hand(const Arguments& arguments) {
  Host host;
  Laps laps = host.start();
  const std::string cubin = base::read_file(arguments.at(0));
  laps.end("read");
  return host.run(host.load(cubin), arguments.at(1), laps);
}

Figures first_by_driver(const Arguments& arguments) {
  Host host;
  const std::string ptx = base::read_file(arguments.at(0));
  const auto names = arguments.size() > 2 ? read_names(arguments[2]) : Arguments{};
  Laps laps = host.start();
  cuda::Module module = host.load(ptx);
  Figures figures = host.run(module, arguments.at(1), laps);
  const base::Stopwatch others;
  cuda::Function function = nullptr;
  for (const std::string& name : names) host.get_function(&function, module, name.c_str());
  figures["all"] = figures["total"] + others.seconds();
  return figures;
}

Figures first_by_nvrtc(const Arguments& arguments) {
  Host host;
  const std::string source = base::read_file(arguments.at(1));
  Laps laps = host.start();
  const Library nvrtc(arguments[0]);
  laps.end("open");
  const std::string cubin = compile_by_hand(nvrtc, source, arguments);
  laps.end("compile");
  return host.run(host.load(cubin), arguments.at(2), laps);
}

Figures first_by_anysm(const Arguments& arguments) {
  Host host;
  const base::MappedFile package(arguments.at(0));
  Laps laps = host.start();
  const Runtime jit;
  laps.end("runtime");
  const Module module =
      arguments[0].ends_with(".cu") ? jit.load_file(arguments[0]) : jit.load(embedded(package));
  laps.end("module");
  const UntypedKernel kernel = checked_kernel(module, arguments.at(1));
  laps.end("kernel");
  Figures figures = host.run(kernel, laps);
  const Report report = kernel.report();
  figures["cache"] = report.cache_seconds;
  figures["compile"] = report.compile_seconds;
  figures["assemble"] = report.assemble_seconds;
  figures["load"] = report.load_seconds;
  figures["compiles"] = static_cast<double>(jit.counters().compiles);
  for (size_t i = 2; i < arguments.size(); ++i) {
    Laps further;
    figures[arguments[i]] = host.run(checked_kernel(module, arguments[i]), further)["total"];
  }
  return figures;
}

Figures all_by_anysm(const Arguments& arguments) {
  Host host;
  const base::MappedFile package(arguments.at(0));
  const std::vector<std::string> names = read_names(arguments.at(2));
  Laps laps = host.start();
  const Runtime jit;
  const Module module = jit.load(embedded(package));
  module.preload();
  module.wait();
  laps.end("preload");
  for (const std::string& name : names) checked_kernel(module, name);
  laps.end("kernels");
  return host.run(checked_kernel(module, arguments[1]), laps);
}

Figures traces_by_driver(const Arguments& arguments) {
  Host host;
  const std::vector<std::string> traces = copies_of(arguments.at(0));
  host.start();
  return time_traces(traces, [&](const std::string& ptx) {
    Laps laps;
    return host.run(host.load(ptx), arguments.at(1), laps);
  });
}

Figures traces_by_anysm(const Arguments& arguments) {
  Host host;
  const std::vector<std::string> traces = copies_of(arguments.at(0));
  host.start();
  const Runtime jit;
  std::vector<Module> modules;
  return time_traces(traces, [&](const std::string& ptx) {
    Laps laps;
    modules.push_back(jit.load(Spec().ptx(ptx)));
    return host.run(checked_kernel(modules.back(), arguments.at(1)), laps);
  });
}

Figures many_by_nvrtc(const Arguments& arguments) {
  Host host;
  const std::vector<std::string> sources = copies_of(arguments.at(1));
  Laps laps = host.start();
  const Library nvrtc(arguments[0]);
  std::vector<std::future<std::string>> cubins;
  cubins.reserve(sources.size());
  for (const std::string& source : sources) {
    cubins.push_back(
        std::async(std::launch::async, [&] { return compile_by_hand(nvrtc, source, arguments); }));
  }
  cuda::Module last = nullptr;
  for (std::future<std::string>& cubin : cubins) last = host.load(cubin.get());
  laps.end("compile");
  return host.run(last, arguments.at(2), laps);
}

Figures many_by_anysm(const Arguments& arguments) {
  Host host;
  const std::vector<std::string> sources = copies_of(arguments.at(0));
  Laps laps = host.start();
  const Runtime jit;
  std::vector<Module> modules;
  for (const std::string& source : sources) modules.emplace_back(jit.load_source(source)).preload();
  for (const Module& module : modules) module.wait();
  laps.end("preload");
  return host.run(checked_kernel(modules.back(), arguments.at(1)), laps);
}

}  // namespace anysm::bench
