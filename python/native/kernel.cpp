#include "kernel.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "devices.hpp"
#include "module.hpp"
#include "quick_arguments.hpp"
#include "spec/names.hpp"

namespace anysm::python {
namespace {

PyObject* kernel_type = nullptr;

struct Kernel {
  Object owner;
  std::string name;
  launch::Kernel* handle = nullptr;  // null if it is deferred
  std::vector<Parameter> parameters{};
  Object described{};  // the same for _arguments.py, made at first need
  // Of a deferred one: the dict that _templates.py keeps its instances in, and those of them that
  // the usual arguments have led to. Only such arguments of the same types fit them again.
  Object instances{};
  std::vector<Object> quick{};
  uint64_t reloads = 0;  // of its module, when all this was found out

  template <class Action>
  void with_code(Action action) const {
    unlocked([&] {
      const load::ActiveContext context = handle->module().activate();
      action(handle->module().code_of(*handle, context));
    });
  }

  void start_afresh() {
    const uint64_t now = module_of(owner.get()).reload_count();
    if (handle != nullptr) {
      read_parameters();
    } else {
      instances = Object(PyDict_New());
      quick.clear();
    }
    reloads = now;
  }

  void follow_reloads() {
    if (reloads != module_of(owner.get()).reload_count()) start_afresh();
  }

  void read_parameters() {
    std::vector<Parameter> found;
    with_code([&](const launch::LoadedKernel& code) {
      found = parameters_of(code.built(), code.info());
    });
    parameters = std::move(found);
    described = {};
  }
};
using Self = Holder<Kernel>;

// The kernel that a deferred one stands for with these arguments, which may be None.
Object instance_of(PyObject* self, PyObject* arguments) {
  Kernel& kernel = Self::of(self);
  kernel.follow_reloads();
  if (kernel.handle != nullptr) return Object(Py_NewRef(self));
  return Object(PyObject_CallFunction(imported("anysm._templates", "instance").get(), "ONOO",
                                      kernel.owner.get(), str_of(kernel.name),
                                      kernel.instances.get(), arguments));
}

[[noreturn]] void throw_bad_call(const std::string& cause, const char* fix) {
  const Object type = imported("anysm", "ArgumentError");
  const Object error(PyObject_CallFunction(type.get(), "Nss", str_of(cause + "\n  fix: " + fix),
                                           "invalid_argument", fix));
  PyErr_SetObject(type.get(), error.get());
  throw PythonError();
}

uint64_t size_in(PyObject* object, const char* name, uint64_t most) {
  const long long size = PyBool_Check(object) ? -1 : PyLong_AsLongLong(object);
  if (size >= 0 && static_cast<uint64_t>(size) <= most) return size;
  PyErr_Clear();
  throw_bad_call(base::format("`{}` is not a whole number from 0 to {}", name, most),
                 "give an int, or a tuple of up to three");
}

template <class Size>
void read_sizes(PyObject* object, const char* name, Size (&sizes)[3]) {
  constexpr uint64_t kMost = std::min<uint64_t>(std::numeric_limits<Size>::max(), INT64_MAX);
  sizes[0] = sizes[1] = sizes[2] = 1;
  if (!PyTuple_Check(object) && !PyList_Check(object)) {
    sizes[0] = size_in(object, name, kMost);
    return;
  }
  const Py_ssize_t count = PySequence_Size(object);
  if (count < 1 || count > 3)
    throw_bad_call(base::format("`{}` has {} sizes", name, count), "give one to three");
  for (Py_ssize_t axis = 0; axis < count; ++axis) {
    sizes[axis] = size_in(Object(PySequence_GetItem(object, axis)).get(), name, kMost);
  }
}

cuda::Stream stream_in(PyObject* object) {
  const Object number(
      PyLong_CheckExact(object)
          ? Py_NewRef(object)
          : PyObject_CallFunctionObjArgs(imported("anysm._arguments", "stream_handle").get(),
                                         object, nullptr));
  void* handle = PyLong_AsVoidPtr(number.get());
  if (PyErr_Occurred() != nullptr) throw PythonError();
  return static_cast<cuda::Stream>(handle);
}

// The keyword arguments of a launch.
struct Call {
  explicit Call(PyObject* keywords) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0; keywords != nullptr && PyDict_Next(keywords, &at, &key, &value) != 0;) {
      Py_ssize_t size = 0;
      const char* name = PyUnicode_AsUTF8AndSize(key, &size);
      if (name == nullptr) throw PythonError();
      if (value != Py_None) read({name, static_cast<size_t>(size)}, value);
    }
    if (extents != 1 || ((launch.flags & ANYSM_LAUNCH_COVER) == 0 && !has_block)) {
      throw_bad_call("the launch has no size, or two", "give threads=, or else grid= and block=");
    }
  }

  void read(std::string_view name, PyObject* value) {
    if (name == "threads" || name == "grid") {
      read_sizes(value, name.data(), launch.extent);
      launch.flags |= name == "threads" ? ANYSM_LAUNCH_COVER : 0;
      ++extents;
    } else if (name == "block") {
      read_sizes(value, "block", launch.block);
      has_block = true;
    } else if (name == "cluster") {
      read_sizes(value, "cluster", launch.cluster);
    } else if (name == "shared_bytes") {
      launch.shared_bytes = size_in(value, "shared_bytes", UINT32_MAX);
    } else if (name == "cooperative") {
      launch.flags |= PyObject_IsTrue(value) == 1 ? ANYSM_LAUNCH_COOPERATIVE : 0;
    } else if (name == "stream") {
      stream = stream_in(value);
    } else if (name == "device") {
      device = device_in(value);
    } else {
      throw_bad_call(
          base::format("a launch has no option `{}`", name),
          "use threads, grid, block, shared_bytes, stream, device, cluster or cooperative");
    }
  }

  anysm_launch launch{sizeof launch};
  int extents = 0;
  bool has_block = false;
  std::optional<cuda::Stream> stream;
  std::optional<cuda::Device> device;
};

void run(const Kernel& kernel, Call& call, void** arguments, bool then_wait) {
  call.launch.stream = call.stream.value_or(nullptr);
  unlocked([&] {
    launch::Module& module = kernel.handle->module();
    const bool names_no_gpu = reinterpret_cast<uintptr_t>(call.launch.stream) <= 2;
    const OnDevice on_device(names_no_gpu ? call.device : std::nullopt);
    const load::ActiveContext context = module.activate(call.launch.stream);
    if (!names_no_gpu && call.device && context.device() != *call.device) {
      throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                        base::format("the stream is on GPU {}, and the arguments are on GPU {}",
                                     context.device(), *call.device),
                        "give a stream of that GPU");
    }
    module.launch(module.code_of(*kernel.handle, context), context, call.launch, arguments);
    if (then_wait) wait_for(call.launch.stream);
  });
}

PyObject* get_parameters(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    const Object instance = instance_of(self, Py_None);
    Kernel& kernel = Self::of(instance.get());
    if (kernel.described.get() != nullptr) return Py_NewRef(kernel.described.get());
    const Object type = imported("anysm._parameters", "Parameter");
    const std::vector<Parameter> parameters =
        kernel.parameters;  // Python may run other threads here
    Object all(PyTuple_New(std::ssize(parameters)));
    Py_ssize_t index = 0;
    for (const Parameter& one : parameters) {
      Object made(
          PyObject_CallFunction(type.get(), "nNNniiiini", index, str_of(one.name), str_of(one.type),
                                static_cast<Py_ssize_t>(one.size), static_cast<int>(one.kind),
                                one.element.code, one.element.bits, one.element.lanes,
                                static_cast<Py_ssize_t>(one.alignment()), one.is_written ? 1 : 0));
      PyTuple_SetItem(all.get(), index++, made.release());
    }
    kernel.described = std::move(all);
    return Py_NewRef(kernel.described.get());
  });
}

void run_with_any_arguments(PyObject* self, PyObject* arguments, Call& call) {
  const auto or_none = [](const auto& number, auto make) {
    return number ? make(*number) : Py_NewRef(Py_None);
  };
  const Object prepared(PyObject_CallFunction(
      imported("anysm._arguments", "prepare").get(), "OONN", self, arguments,
      or_none(call.device, PyLong_FromLong), or_none(call.stream, PyLong_FromVoidPtr)));
  PyObject* values = nullptr;
  PyObject* device = nullptr;
  PyObject* stream = nullptr;
  PyObject* borrowed = nullptr;
  int then_wait = 0;
  parse(prepared.get(), "OOOpO", &values, &device, &stream, &then_wait, &borrowed);
  std::vector<void*> addresses;
  for (PyObject* value : items_of(values)) addresses.push_back(PyBytes_AsString(value));
  call.device = device_in(device);
  call.stream = stream_in(stream);
  run(Self::of(self), call, addresses.data(), then_wait != 0);
}

// Whether a launch with no array has a framework's stream to follow: see framework_streams().
bool has_framework() {
  PyObject* modules = PyImport_GetModuleDict();
  return PyDict_GetItemString(modules, "torch") != nullptr ||
         PyDict_GetItemString(modules, "cupy") != nullptr;
}

// The kernel to launch, and whether `quick` has its arguments.
std::pair<Object, bool> choose_instance(PyObject* self, PyObject* arguments, const Call& call,
                                        QuickArguments& quick) {
  const auto fits = [&](PyObject* instance) {
    quick.start_again(call.device);
    return quick.convert(Self::of(instance).parameters, arguments);
  };
  Self::of(self).follow_reloads();
  std::vector<Object>& known = Self::of(self).quick;
  for (size_t at = 0; at < known.size(); ++at) {  // NOLINT(modernize-loop-convert): it may grow
    Object instance(Py_NewRef(known[at].get()));
    if (fits(instance.get())) return {std::move(instance), true};
  }
  Object instance = instance_of(self, arguments);
  const bool is_quick = fits(instance.get());
  if (is_quick && instance.get() != self) known.emplace_back(Py_NewRef(instance.get()));
  return {std::move(instance), is_quick};
}

PyObject* call_kernel(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return guarded([&] {
    Call call(keywords);
    QuickArguments quick;
    const auto [instance, is_quick] = choose_instance(self, arguments, call, quick);
    const Kernel& kernel = Self::of(instance.get());
    if (kernel.handle->module().trial() != nullptr) {
      const Object offered(PyObject_CallFunctionObjArgs(imported("anysm._tuning", "offer").get(),
                                                        kernel.owner.get(), arguments, nullptr));
    }
    if (is_quick) {
      call.device = quick.device;
      if (!call.stream) call.stream = quick.current_stream();
    }
    if (is_quick && (call.stream || !has_framework())) {
      run(kernel, call, quick.addresses(), false);
    } else {
      run_with_any_arguments(instance.get(), arguments, call);
    }
    return Py_NewRef(Py_None);
  });
}

PyObject* report(PyObject* self, PyObject* /*nothing*/) {
  return guarded([&] {
    const Object instance = instance_of(self, Py_None);
    const Kernel& kernel = Self::of(instance.get());
    anysm_report r{};
    kernel.with_code([&](const launch::LoadedKernel& code) {
      r = code.report(kernel.handle->module().report_strings());
    });
    return PyObject_CallFunction(
        imported("anysm._parameters", "Report").get(), "ssNsssNiiiiiiidddd", r.origin, r.verdict,
        str_of(r.variant), r.input, r.compiler, r.rules, str_of(r.miss), r.sm, r.cuda_arch,
        r.registers, r.max_block_size, r.static_shared_bytes, r.local_bytes, r.spill_bytes,
        r.cache_seconds, r.compile_seconds, r.assemble_seconds, r.load_seconds);
  });
}

PyObject* get_function(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    cuda::Function function = nullptr;
    Self::of(instance_of(self, Py_None).get()).with_code([&](const launch::LoadedKernel& code) {
      function = code.function();
    });
    return PyLong_FromVoidPtr(function);
  });
}

PyObject* occupancy(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return guarded([&] {
    static const char* const names[] = {"block", "shared_bytes", nullptr};
    PyObject* block = nullptr;
    PyObject* shared = nullptr;
    if (PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O:occupancy", const_cast<char**>(names),
                                    &block, &shared) == 0)
      throw PythonError();
    uint16_t sizes[3];
    read_sizes(block, "block", sizes);
    const uint64_t threads = uint64_t{sizes[0]} * sizes[1] * sizes[2];
    if (threads == 0 || threads > UINT16_MAX)
      throw_bad_call(base::format("the block has {} threads", threads), "give 1 to 1024");
    const unsigned bytes = shared != nullptr ? size_in(shared, "shared_bytes", UINT32_MAX) : 0;
    int blocks = 0;
    Self::of(instance_of(self, Py_None).get()).with_code([&](launch::LoadedKernel& code) {
      blocks = code.occupancy(threads, bytes);
    });
    return PyLong_FromLong(blocks);
  });
}

PyObject* get_name(PyObject* self, void* /*closure*/) { return str_of(Self::of(self).name); }

PyObject* get_module(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    return PyObject_CallFunctionObjArgs(imported("anysm", "Module").get(),
                                        Self::of(self).owner.get(), nullptr);
  });
}

// A copy shares the code and the variables, as a function's copy does.
PyObject* same_kernel(PyObject* self, PyObject* /*memo*/) { return Py_NewRef(self); }

PyObject* reduce_kernel(PyObject* self, PyObject* /*nothing*/) {
  return guarded([&] {
    const Kernel& kernel = Self::of(self);
    return Py_BuildValue("N(ON)", imported("anysm", "_unpickle_kernel").release(),
                         kernel.owner.get(), str_of(kernel.name));
  });
}

constexpr const char* kKernelDoc =
    "A kernel of a Module. Call it to launch:\n\n"
    "    kernel(y, x, 2.0, n, threads=n)\n"
    "    kernel(y, x, 2.0, n, grid=(8, 8), block=128, shared_bytes=4096)\n\n"
    "threads= launches at least that many threads. The launch is on the arrays' GPU and their\n"
    "framework's current stream, unless stream= or device= says otherwise. It also takes\n"
    "cluster= and cooperative=. A wrong argument raises ArgumentError.";

}  // namespace

std::optional<cuda::Device> device_in(PyObject* object) {
  if (object == Py_None) return std::nullopt;
  return static_cast<cuda::Device>(size_in(object, "device", INT32_MAX));
}

PyObject* make_kernel_type() {
  static PyMethodDef methods[] = {
      {"report", report, METH_NOARGS,
       "Where its code came from, what it uses, and the time of each stage."},
      {"occupancy", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(occupancy)),
       METH_VARARGS | METH_KEYWORDS,
       "occupancy(block, shared_bytes=0): how many such blocks a multiprocessor runs at once."},
      {"__copy__", same_kernel, METH_NOARGS, nullptr},
      {"__deepcopy__", same_kernel, METH_O, nullptr},
      {"__reduce__", reduce_kernel, METH_NOARGS, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"name", get_name, nullptr, "As it was looked up."},
      {"module", get_module, nullptr, "The Module that it belongs to."},
      {"function", get_function, nullptr, "Its CUfunction in the current context, as an int."},
      {"parameters", get_parameters, nullptr, "What its code tells of each parameter."},
      {}};
  static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_kernel)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(Self::destroy)},
                                {Py_tp_methods, methods},
                                {Py_tp_getset, properties},
                                {Py_tp_doc, const_cast<char*>(kKernelDoc)},
                                {}};
  static PyType_Spec spec{"anysm.Kernel", sizeof(Self), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  return kernel_type = PyType_FromSpec(&spec);
}

PyObject* make_kernel(PyObject* owner, const std::string& name) {
  auto kernel = std::make_unique<Kernel>(Kernel{Object(Py_NewRef(owner)), spec::normal_name(name)});
  unlocked([&] { kernel->handle = &module_of(owner).kernel(name, std::nullopt); });
  kernel->start_afresh();
  return Self::make(kernel_type, std::move(kernel));
}

PyObject* make_deferred_kernel(PyObject* owner, const std::string& name) {
  auto kernel = std::make_unique<Kernel>(Kernel{Object(Py_NewRef(owner)), spec::normal_name(name)});
  kernel->start_afresh();
  return Self::make(kernel_type, std::move(kernel));
}

}  // namespace anysm::python
