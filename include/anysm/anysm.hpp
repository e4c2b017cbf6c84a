// anysm for C++17: owners and typed launches over anysm.h, whose contracts apply here too.
// Failures are thrown as anysm::Error. Copies of a Runtime, Module or Kernel share one object; a
// copy of a Spec is a spec of its own.
#ifndef ANYSM_HPP
#define ANYSM_HPP

#include <anysm/anysm.h>

#include <exception>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace anysm {

class Error : public std::runtime_error {
 public:
  Error(anysm_status code, const char* message) : std::runtime_error(message), code_(code) {}
  anysm_status code() const noexcept { return code_; }
  /// The two parts of what(): what went wrong, and what to do, which may be empty.
  std::string cause() const { return std::string(parts().first); }
  std::string fix() const { return std::string(parts().second); }

 private:
  std::pair<std::string_view, std::string_view> parts() const {
    constexpr std::string_view kMark = "\n  fix: ";
    const std::string_view message = what();
    const size_t line = message.rfind('\n');
    if (line == std::string_view::npos || message.substr(line, kMark.size()) != kMark) {
      return {message, {}};
    }
    return {message.substr(0, line), message.substr(line + kMark.size())};
  }

  anysm_status code_;
};

namespace detail {

template <class T>
const char* function_name() {
#ifdef _MSC_VER
  return __FUNCSIG__;
#else
  return __PRETTY_FUNCTION__;
#endif
}

/// As the compiler spells it in a function's name, which needs neither RTTI nor a complete type.
template <class T>
const char* type_name() {
  static const std::string name = [] {
    const std::string_view own = function_name<T>();
    const std::string_view known = function_name<double>();
    const size_t start = known.rfind("double");
    return std::string(own.substr(start, own.size() + sizeof "double" - 1 - known.size()));
  }();
  return name.c_str();
}

inline void check(anysm_status status) {
  if (status != ANYSM_OK) throw Error(status, anysm_last_error());
}

template <class Struct>
Struct sized() {
  Struct value{};
  value.size = sizeof(Struct);
  return value;
}

}  // namespace detail

using Counters = anysm_counters;
using Report = anysm_report;

struct Dim3 {
  Dim3(uint32_t width = 1, uint32_t height = 1, uint32_t depth = 1)
      : x(width), y(height), z(depth) {}
  /// From CUDA's dim3.
  template <class Other, class = decltype(Other::z)>
  Dim3(const Other& other) : x(other.x), y(other.y), z(other.z) {}

  uint32_t x, y, z;
};

/// The shape and stream of a launch. Start from grid() or cover().
class Launch {
 public:
  Launch(uint64_t x, uint64_t y, uint64_t z, uint32_t flags)
      : config_{sizeof(anysm_launch), {x, y, z}, {}, {}, 0, flags, nullptr} {}

  Launch& block(Dim3 threads) { return set(config_.block, threads); }
  Launch& cluster(Dim3 blocks) { return set(config_.cluster, blocks); }
  Launch& on(CUstream_st* stream) {
    config_.stream = stream;
    return *this;
  }
  Launch& shared_bytes(uint32_t dynamic) {
    config_.shared_bytes = dynamic;
    return *this;
  }
  Launch& cooperative() {
    config_.flags |= ANYSM_LAUNCH_COOPERATIVE;
    return *this;
  }
  const anysm_launch& config() const { return config_; }

 private:
  Launch& set(uint32_t* field, Dim3 value) {
    field[0] = value.x;
    field[1] = value.y;
    field[2] = value.z;
    return *this;
  }
  anysm_launch config_;
};

/// As in kernel<<<blocks, threads>>>.
inline Launch grid(Dim3 blocks, Dim3 threads) {
  return Launch(blocks.x, blocks.y, blocks.z, 0).block(threads);
}
/// At least this many threads. The kernel must ignore the surplus.
inline Launch cover(uint64_t x, uint64_t y = 1, uint64_t z = 1) {
  return {x, y, z, ANYSM_LAUNCH_COVER};
}

class Module;

/// A kernel whose parameters are known only at run time. It keeps its module alive.
class UntypedKernel {
 public:
  UntypedKernel() = default;
  UntypedKernel(std::shared_ptr<anysm_module> module, anysm_kernel* handle)
      : module_(std::move(module)), handle_(handle) {}

  /// `arguments` points to each argument, as for cuLaunchKernel.
  void launch_with(const Launch& shape, void** arguments) const {
    anysm_launch config = shape.config();
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (config.stream == nullptr) config.stream = reinterpret_cast<CUstream_st*>(2);
#endif
    detail::check(anysm_kernel_launch(handle_, &config, arguments));
  }
  /// The CUfunction for the current context.
  CUfunc_st* function() const {
    CUfunc_st* raw = nullptr;
    detail::check(anysm_kernel_function(handle_, &raw));
    return raw;
  }
  Report report() const {
    auto value = detail::sized<Report>();
    detail::check(anysm_kernel_report(handle_, &value));
    return value;
  }
  Module module() const;

 private:
  std::shared_ptr<anysm_module> module_;
  anysm_kernel* handle_ = nullptr;
};

template <class... Parameters>
class Kernel : public UntypedKernel {
  static_assert((std::is_trivially_destructible_v<Parameters> && ...) &&
                    !(std::is_reference_v<Parameters> || ...),
                "a kernel's parameters are copied byte by byte");

 public:
  using UntypedKernel::UntypedKernel;

  void launch(const Launch& shape, const Parameters&... arguments) const {
    const void* pointers[] = {std::addressof(arguments)..., nullptr};
    launch_with(shape, const_cast<void**>(pointers));
  }
};

/// A variable in device memory.
struct Global {
  void* address = nullptr;
  size_t size = 0;
};

class Module {
 public:
  Module() = default;
  /// Takes over a handle from the C interface.
  explicit Module(anysm_module* handle) : handle_(handle, anysm_module_destroy) {}
  explicit Module(std::shared_ptr<anysm_module> handle) : handle_(std::move(handle)) {}

  /// Builds and loads a kernel, and checks that it takes these parameters. A template gets the
  /// arguments that its name lacks from them.
  template <class... Parameters>
  Kernel<Parameters...> kernel(const std::string& name) const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer is a parameter like any other
    const anysm_parameter parameters[] = {{sizeof(Parameters), alignof(Parameters)}..., {0, 0}};
    const char* const types[] = {detail::type_name<Parameters>()..., nullptr};
    return {handle_, find(name, parameters, types, sizeof...(Parameters))};
  }
  UntypedKernel untyped_kernel(const std::string& name) const {
    return {handle_, find(name, nullptr, nullptr, ANYSM_UNCHECKED)};
  }
  Global global(const std::string& name) const {
    Global found;
    detail::check(anysm_module_global(handle_.get(), name.c_str(), &found.address, &found.size));
    return found;
  }

  /// Starts to build these kernels, or all, in the background.
  void preload(const std::vector<std::string>& names = {}) const {
    std::vector<const char*> pointers;
    pointers.reserve(names.size());
    for (const std::string& name : names) pointers.push_back(name.c_str());
    detail::check(anysm_module_preload(handle_.get(), pointers.data(), pointers.size()));
  }
  bool ready() const { return anysm_module_ready(handle_.get()) != 0; }
  void wait() const { detail::check(anysm_module_wait(handle_.get())); }
  /// Whether an edit was found, built and put to use.
  bool reload() const {
    int changed = 0;
    detail::check(anysm_module_reload(handle_.get(), &changed));
    return changed != 0;
  }

 private:
  anysm_kernel* find(const std::string& name, const anysm_parameter* parameters,
                     const char* const* types, size_t count) const {
    anysm_kernel* found = nullptr;
    detail::check(
        anysm_module_typed_kernel(handle_.get(), name.c_str(), parameters, types, count, &found));
    return found;
  }
  std::shared_ptr<anysm_module> handle_;
};

inline Module UntypedKernel::module() const { return Module(module_); }

/// What a module is made of: anysm::Spec().file("blur.cu").define("RADIUS=3").
class Spec {
 public:
  explicit Spec(const std::string& name = {}) {
    anysm_spec* created = nullptr;
    detail::check(anysm_spec_create(name.c_str(), &created));
    handle_.reset(created);
  }
  Spec(const Spec& other) {
    anysm_spec* copied = nullptr;
    detail::check(anysm_spec_copy(other.handle(), &copied));
    handle_.reset(copied);
  }
  Spec(Spec&&) noexcept = default;
  Spec& operator=(Spec other) noexcept {
    handle_ = std::move(other.handle_);
    return *this;
  }

  Spec& file(const std::string& path) { return add(anysm_spec_add_file, path.c_str()); }
  Spec& package(anysm_package embedded) { return add(anysm_spec_add_package, embedded); }
  Spec& source(std::string_view text, const std::string& name = "source.cu") {
    return add(anysm_spec_add_memory, ANYSM_INPUT_SOURCE, name.c_str(), text.data(), text.size());
  }
  Spec& ptx(std::string_view text, const std::string& name = "module.ptx") {
    return add(anysm_spec_add_memory, ANYSM_INPUT_PTX, name.c_str(), text.data(), text.size());
  }
  /// A cubin, a fatbin, LTO-IR or a package.
  Spec& binary(const void* data, size_t size, const std::string& name = "module.bin") {
    return add(anysm_spec_add_memory, ANYSM_INPUT_BINARY, name.c_str(), data, size);
  }
  /// Starts the next variant, for SMs such as "70-"; empty for all.
  Spec& variant(const std::string& name, const std::string& sms = {}) {
    return add(anysm_spec_add_variant, name.c_str(), sms.c_str());
  }
  Spec& define(const std::string& text) { return add(anysm_spec_add_define, text.c_str()); }
  Spec& option(const std::string& text) { return add(anysm_spec_add_option, text.c_str()); }
  Spec& include_dir(const std::string& path) {
    return add(anysm_spec_add_include_dir, path.c_str());
  }
  Spec& header(const std::string& name, std::string_view text) {
    return add(anysm_spec_add_header, name.c_str(), text.data(), text.size());
  }
  Spec& instantiate(const std::string& name) {
    return add(anysm_spec_add_instantiation, name.c_str());
  }
  /// Adds any of anysm_module_flags.
  Spec& flags(uint32_t added) { return add(anysm_spec_add_flags, added); }

  const anysm_spec* handle() const { return handle_.get(); }

 private:
  template <class Function, class... Arguments>
  Spec& add(Function function, Arguments... arguments) {
    detail::check(function(handle_.get(), arguments...));
    return *this;
  }
  std::unique_ptr<anysm_spec, void (*)(anysm_spec*)> handle_{nullptr, anysm_spec_destroy};
};

/// A GPU to build for, which need not be here: {"sm_86"}, or {"sm_61", "535.183"}.
struct BuildTarget {
  std::string sm;
  std::string driver{};  // empty for any
};

/// What Runtime::compile, lower and check give. anysm_result_info explains the members.
struct BuildResult {
  struct Parameter {
    std::string name;
    std::string type;
    size_t bytes = 0;
  };
  struct Kernel {
    std::string name;
    std::string symbol;
    std::string refusal;
    std::vector<Parameter> parameters;
  };
  struct Variable {
    std::string name;
    std::string symbol;
    size_t bytes = 0;
  };

  /// Copies all out of a result of the C interface.
  explicit BuildResult(const anysm_result* result) {
    auto info = detail::sized<anysm_result_info>();
    detail::check(anysm_result_describe(result, &info));
    verdict = info.verdict;
    reason = info.reason;
    fix = info.fix;
    variant = info.variant;
    compiler = info.compiler;
    log = info.log;
    code.assign(static_cast<const char*>(info.code), info.code_size);
    status = info.status;
    cuda_arch = info.cuda_arch;
    cached = info.cached != 0;
    needs_driver_jit = info.needs_driver_jit != 0;
    for (size_t i = 0; i < info.kernel_count; ++i) kernels.push_back(kernel_of(result, i));
    for (size_t i = 0; i < info.variable_count; ++i) {
      auto variable = detail::sized<anysm_variable_info>();
      detail::check(anysm_result_variable(result, i, &variable));
      variables.push_back({variable.name, variable.symbol, variable.bytes});
    }
  }

  std::string verdict, reason, fix, variant, compiler, log, code;
  anysm_status status = ANYSM_OK;
  int cuda_arch = 0;
  bool cached = false;
  bool needs_driver_jit = false;
  std::vector<Kernel> kernels;
  std::vector<Variable> variables;

 private:
  static Kernel kernel_of(const anysm_result* result, size_t index) {
    auto info = detail::sized<anysm_kernel_info>();
    detail::check(anysm_result_kernel(result, index, &info));
    Kernel kernel{info.name, info.symbol, info.refusal, {}};
    for (size_t i = 0; i < info.parameter_count; ++i) {
      auto parameter = detail::sized<anysm_parameter_info>();
      detail::check(anysm_result_parameter(result, index, i, &parameter));
      kernel.parameters.push_back({parameter.name, parameter.type, parameter.bytes});
    }
    return kernel;
  }
};

/// The values of a candidate's defines.
class Defines : public std::map<std::string, std::string> {
 public:
  /// Throws std::out_of_range for another name, and std::invalid_argument unless it is a number.
  uint32_t number(const std::string& name) const {
    return static_cast<uint32_t>(std::stoul(at(name)));
  }
};

/// What to tune: anysm::Tuning().define("BLOCK", {64, 128}).output(y, n). See anysm_tuning.
class Tuning {
 public:
  Tuning& define(std::string name, std::vector<std::string> values) {
    space_.emplace_back(std::move(name), std::move(values));
    return *this;
  }
  template <class Value>
  Tuning& define(std::string name, std::initializer_list<Value> values) {
    std::vector<std::string> texts;
    for (const Value& value : values) {
      if constexpr (std::is_integral_v<Value>) {
        texts.push_back(std::to_string(value));
      } else {
        texts.emplace_back(value);
      }
    }
    return define(std::move(name), std::move(texts));
  }
  /// Leaves out the combinations for which it is false.
  Tuning& where(std::function<bool(const Defines&)> condition) {
    return set(where_, std::move(condition));
  }
  /// Memory that trials write, and in which they must agree. A struct's bytes must be equal.
  template <class Element>
  Tuning& output(Element* address, size_t count) {
    buffers_.push_back({address, count * sizeof(Element), detail::type_name<Element>()});
    return *this;
  }
  /// Other memory that they write.
  Tuning& scratch(void* address, size_t bytes) {
    buffers_.push_back({address, bytes, nullptr});
    return *this;
  }
  Tuning& size(std::string label) { return set(size_, std::move(label)); }
  Tuning& file(std::string path) { return set(file_, std::move(path)); }
  Tuning& tolerance(double relative) { return set(tolerance_, relative); }
  Tuning& again(bool measures = true) { return set(again_, measures); }

 private:
  friend class Runtime;
  using Run = std::function<void(const Module&, const Defines&)>;

  // No exception may cross the C interface, so the callbacks keep the last one here.
  struct Call {
    template <class Action>
    bool guarded(Action action) noexcept {
      try {
        action();
        return true;
      } catch (...) {
        failure = std::current_exception();
        return false;
      }
    }
    const Tuning& tuning;
    const Run& run;
    std::exception_ptr failure{};
    bool condition_failed = false;
  };

  template <class Field>
  Tuning& set(Field& field, Field value) {
    field = std::move(value);
    return *this;
  }

  Defines defines_of(const size_t* chosen) const {
    Defines defines;
    for (const auto& tunable : space_) defines[tunable.first] = tunable.second[*chosen++];
    return defines;
  }

  static anysm_status run_trial(void* user, anysm_module* module, const size_t* chosen) {
    Call& call = *static_cast<Call*>(user);
    const auto run = [&] {
      call.run(Module(std::shared_ptr<anysm_module>(module, [](anysm_module*) {})),
               call.tuning.defines_of(chosen));
    };
    return !call.condition_failed && call.guarded(run) ? ANYSM_OK : ANYSM_ERROR_CANCELLED;
  }

  static int is_allowed(void* user, const size_t* chosen) {
    Call& call = *static_cast<Call*>(user);
    bool allowed = false;
    call.condition_failed |=
        !call.guarded([&] { allowed = call.tuning.where_(call.tuning.defines_of(chosen)); });
    return allowed ? 1 : 0;
  }

  Module choose(anysm_runtime* runtime, const Spec& spec, const std::string& kernel, const Run& run,
                Defines& defines, std::string& origin) const {
    std::vector<std::vector<const char*>> values(space_.size());
    std::vector<anysm_tunable> tunables;
    for (size_t at = 0; at < space_.size(); ++at) {
      for (const std::string& value : space_[at].second) values[at].push_back(value.c_str());
      tunables.push_back({space_[at].first.c_str(), values[at].data(), values[at].size()});
    }
    Call call{*this, run};
    const anysm_tuning raw{sizeof raw,
                           tunables.data(),
                           tunables.size(),
                           run ? run_trial : nullptr,
                           where_ ? is_allowed : nullptr,
                           &call,
                           buffers_.data(),
                           buffers_.size(),
                           size_.c_str(),
                           file_.c_str(),
                           tolerance_,
                           again_ ? 1 : 0};
    std::vector<size_t> chosen(space_.size() + 1);
    anysm_module* loaded = nullptr;
    const char* from = nullptr;
    const anysm_status status =
        anysm_tune(runtime, spec.handle(), kernel.c_str(), &raw, &loaded, chosen.data(), &from);
    Module module(loaded);
    if (call.condition_failed || (call.failure && status == ANYSM_ERROR_CANCELLED))
      std::rethrow_exception(call.failure);
    detail::check(status);
    defines = defines_of(chosen.data());
    origin = from;
    return module;
  }

  std::vector<std::pair<std::string, std::vector<std::string>>> space_;
  std::function<bool(const Defines&)> where_;
  std::vector<anysm_buffer> buffers_;
  std::string size_, file_;
  double tolerance_ = 0;
  bool again_ = false;
};

/// What Runtime::tune gives.
template <class... Parameters>
struct Tuned {
  /// Launches once, and keeps no copy of the kernel.
  using Run = std::function<void(const Kernel<Parameters...>& kernel, const Defines& defines)>;

  Kernel<Parameters...> kernel;
  Defines defines;
  std::string origin;  // "measured", "stored", "nearest" or "default"
};

struct Options {
  /// Overrides environment variables of the same names: {{"ANYSM_CACHE_DIR", "/var/cache"}}.
  std::vector<std::pair<std::string, std::string>> settings{};
  /// Takes the place of standard error. It must not throw.
  std::function<void(anysm_log_level level, const char* message)> log{};
};

class Runtime {
 public:
  explicit Runtime(const Options& options = {}) {
    std::vector<anysm_setting> settings;
    settings.reserve(options.settings.size());
    for (const auto& item : options.settings) {
      settings.push_back({item.first.c_str(), item.second.c_str()});
    }
    auto raw = detail::sized<anysm_runtime_options>();
    raw.settings = settings.data();
    raw.setting_count = settings.size();
    using Log = decltype(Options::log);
    std::unique_ptr<Log> log;
    if (options.log) {
      log = std::make_unique<Log>(options.log);
      raw.log_user = log.get();
      raw.log = [](void* user, anysm_log_level level, const char* message) {
        (*static_cast<Log*>(user))(level, message);
      };
      raw.log_release = [](void* user) { delete static_cast<Log*>(user); };
    }
    anysm_runtime* created = nullptr;
    detail::check(anysm_runtime_create(&raw, &created));
    static_cast<void>(log.release());  // NOLINT(bugprone-unused-return-value): the runtime has it
    handle_.reset(created, anysm_runtime_destroy);
  }

  Module load(const Spec& spec) const {
    anysm_module* loaded = nullptr;
    detail::check(anysm_module_load(handle_.get(), spec.handle(), &loaded));
    return Module(loaded);
  }
  Module load(anysm_package embedded) const {
    anysm_module* loaded = nullptr;
    detail::check(anysm_module_load_package(handle_.get(), embedded, &loaded));
    return Module(loaded);
  }
  Module load_file(const std::string& path) const { return load(Spec().file(path)); }
  Module load_ptx(std::string_view text) const { return load(Spec().ptx(text)); }
  Module load_source(std::string_view text) const { return load(Spec().source(text)); }

  /// The kernel with the values that are stored for this GPU. If there are none, it measures with
  /// `run`; and without that, it takes the nearest GPU's values, or else the first.
  template <class... Parameters>
  Tuned<Parameters...> tune(const Spec& spec, const std::string& name, const Tuning& tuning,
                            const typename Tuned<Parameters...>::Run& run = {}) const {
    Tuning::Run trial;
    if (run) {
      trial = [&](const Module& module, const Defines& defines) {
        run(module.kernel<Parameters...>(name), defines);
      };
    }
    Tuned<Parameters...> tuned;
    const Module module =
        tuning.choose(handle_.get(), spec, name, trial, tuned.defines, tuned.origin);
    tuned.kernel = module.kernel<Parameters...>(name);
    return tuned;
  }

  /// These need no GPU. They give a cubin; PTX; and no code, but a verdict even if it cannot run.
  BuildResult compile(const Spec& spec, const BuildTarget& target) const {
    return build(anysm_compile, spec, target);
  }
  BuildResult lower(const Spec& spec, const BuildTarget& target) const {
    return build(anysm_lower, spec, target);
  }
  BuildResult check(const Spec& spec, const BuildTarget& target) const {
    return build(anysm_check, spec, target);
  }
  /// Fills the cache for such machines.
  void warm(const Spec& spec, const BuildTarget& target) const {
    const anysm_target raw = raw_target(target);
    detail::check(anysm_warm(handle_.get(), spec.handle(), &raw));
  }

  Counters counters() const {
    auto value = detail::sized<Counters>();
    detail::check(anysm_runtime_counters(handle_.get(), &value));
    return value;
  }

 private:
  static anysm_target raw_target(const BuildTarget& target) {
    return {sizeof(anysm_target), target.sm.c_str(), target.driver.c_str()};
  }

  BuildResult build(decltype(&anysm_compile) function, const Spec& spec,
                    const BuildTarget& target) const {
    const anysm_target raw = raw_target(target);
    anysm_result* made = nullptr;
    detail::check(function(handle_.get(), spec.handle(), &raw, &made));
    const std::unique_ptr<anysm_result, void (*)(anysm_result*)> owner(made, anysm_result_destroy);
    return BuildResult(made);
  }

  std::shared_ptr<anysm_runtime> handle_;
};

}  // namespace anysm

#endif
