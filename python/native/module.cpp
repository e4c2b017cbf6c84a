// anysm._native: the functions that anysm/__init__.py builds on.
#include <algorithm>
#include <thread>

#include "base/os/system.hpp"
#include "base/per_process.hpp"
#include "devices.hpp"
#include "dlpack.hpp"
#include "jit/one_cubin.hpp"
#include "kernel.hpp"
#include "launch/trial.hpp"
#include "module.hpp"

namespace anysm::python {
namespace {

PyObject* module_type = nullptr;

struct Module {
  std::shared_ptr<launch::Module> module;
  bool has_lent_variable = false;

  ~Module() {
    const Unlocked scope;  // it waits for its workers
    module.reset();
  }
};
using ModuleSelf = Holder<Module>;

// A runtime stays while a module has it, or while it is among the last few that were used. All of
// them share their compiler processes, unless they differ in how many those may be.
class Runtimes {
 public:
  std::shared_ptr<jit::Runtime> with(const jit::Overrides& overrides) {
    constexpr size_t kKept = 4;
    Key key(base::variables_starting("ANYSM_"), overrides);
    const auto known = std::ranges::find(recent_, key, &Recent::first);
    if (known != recent_.end()) {
      std::rotate(recent_.begin(), known, known + 1);
      return recent_.front().second;
    }
    jit::Settings chosen = jit::Settings::read(overrides);
    if (!base::env("ANYSM_LOG") && !overrides.contains("ANYSM_LOG"))
      chosen.log_level = ANYSM_LOG_DEBUG;
    std::weak_ptr<cuda::Compilers>& compilers = compilers_[chosen.jobs];
    auto runtime =
        std::make_shared<jit::Runtime>(std::move(chosen), log_callback(), compilers.lock());
    compilers = runtime->compilers;
    recent_.emplace(recent_.begin(), std::move(key), runtime);
    if (recent_.size() > kKept) recent_.pop_back();
    return runtime;
  }

 private:
  using Key = std::pair<std::string, jit::Overrides>;
  using Recent = std::pair<Key, std::shared_ptr<jit::Runtime>>;

  std::vector<Recent> recent_;  // the latest first
  std::map<unsigned, std::weak_ptr<cuda::Compilers>> compilers_;
};

// A forked child starts anew, since any lock of its parent's may be held.
std::shared_ptr<jit::Runtime> runtime_for(PyObject* settings) {
  static auto* const runtimes = new base::PerProcess<Runtimes>;
  jit::Overrides overrides;
  const std::vector<std::string> texts = texts_of(settings);
  for (size_t i = 0; i + 1 < texts.size(); i += 2) overrides[texts[i]] = texts[i + 1];
  return runtimes->get().with(overrides);
}

// Each is a path, or a name and a text.
std::vector<spec::SpecInput> inputs_in(PyObject* list) {
  std::vector<spec::SpecInput> inputs;
  for (PyObject* item : items_of(list)) {
    PyObject* name = item;
    PyObject* text = nullptr;
    if (PyTuple_Check(item)) parse(item, "OO", &name, &text);
    inputs.push_back({text_of(name)});
    if (text != nullptr) inputs.back().bytes = text_of(text);
  }
  return inputs;
}

PyObject* load(PyObject* /*module*/, PyObject* tuple) {
  return guarded([&] {
    const Request request(tuple);
    std::shared_ptr<launch::Module> made;
    unlocked([&] {
      made =
          std::make_shared<launch::Module>(request.runtime, request.spec, request.specialize_later);
    });
    return make_module(std::move(made));
  });
}

PyObject* compile_cubin(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    PyObject* tuple = nullptr;
    const char* sm = nullptr;
    const char* driver = nullptr;
    parse(arguments, "Oss", &tuple, &sm, &driver);
    const Request request(tuple);
    const arch::Target target = request.runtime->settings.target_named(sm, driver);
    std::string code;
    unlocked([&] {
      code = jit::find_or_build_cubin(*request.runtime, request.spec, target).cached->binary->code;
    });
    return PyBytes_FromStringAndSize(code.data(), std::ssize(code));
  });
}

PyObject* kernel(PyObject* self, PyObject* name) {
  return guarded([&] { return make_kernel(self, text_of(name)); });
}

PyObject* deferred_kernel(PyObject* self, PyObject* name) {
  return guarded([&] { return make_deferred_kernel(self, text_of(name)); });
}

PyObject* lacks_template_arguments(PyObject* self, PyObject* name) {
  return guarded([&] {
    const std::string text = text_of(name);
    bool lacks = false;
    unlocked([&] { lacks = module_of(self).lacks_template_arguments(text); });
    return PyBool_FromLong(lacks ? 1 : 0);
  });
}

// Takes a name, and for each argument its type and whether that is weak.
PyObject* deduce_name(PyObject* self, PyObject* arguments) {
  return guarded([&] {
    const char* name = nullptr;
    PyObject* types = nullptr;
    parse(arguments, "sO", &name, &types);
    std::vector<spec::ArgumentType> call;
    for (PyObject* item : items_of(types)) {
      const char* type = nullptr;
      int is_weak = 0;
      parse(item, "sp", &type, &is_weak);
      call.push_back({type, is_weak != 0});
    }
    std::string whole;
    unlocked([&] { whole = module_of(self).deduce_name(name, call); });
    return str_of(whole);
  });
}

PyObject* kernel_names(PyObject* self, PyObject* /*nothing*/) {
  return guarded([&] {
    std::vector<std::string> names;
    unlocked([&] { names = module_of(self).kernel_names(); });
    Object all(PyList_New(0));
    for (const std::string& name : names) PyList_Append(all.get(), Object(str_of(name)).get());
    return all.release();
  });
}

// Settings stay behind, since they belong to the machine and may hold secrets.
PyObject* reduce_module(PyObject* self, PyObject* /*nothing*/) {
  return guarded([&] {
    const spec::Package& package = module_of(self).package();
    if (ModuleSelf::of(self).has_lent_variable) {
      throw base::Error(
          ANYSM_ERROR_SPLIT_STATE,
          "'" + package.summary().name +
              "' cannot be pickled, since its variables would lose what was written to them",
          "load it anew in the other process, or pass that data as an argument");
    }
    const std::string bytes = spec::write_package(package.spec());
    return Py_BuildValue("N(N)", imported("anysm", "_unpickle_module").release(),
                         PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)));
  });
}

PyObject* offer(PyObject* self, PyObject* arguments) {
  return guarded([&] {
    cuda::DevicePointer address = 0;
    unsigned long long size = 0;
    parse(arguments, "KK", &address, &size);
    if (launch::Trial* trial = module_of(self).trial()) trial->offer({address, size});
    return Py_NewRef(Py_None);
  });
}

// With a third argument it also copies: bytes to the variable at an offset, if they fit, or for
// True from it.
PyObject* variable(PyObject* self, PyObject* arguments) {
  return guarded([&] {
    const char* name = nullptr;
    PyObject* device = nullptr;
    PyObject* transfer = Py_None;
    unsigned long long offset = 0;
    parse(arguments, "sO|OK", &name, &device, &transfer, &offset);
    ModuleSelf::of(self).has_lent_variable = true;
    const std::optional<cuda::Device> chosen = device_in(device);
    const bool reads = transfer == Py_True;
    std::string bytes = PyBytes_Check(transfer) ? text_of(transfer) : "";
    launch::DeviceVariable found;
    cuda::Device gpu = 0;
    unlocked([&] {
      const OnDevice on_device(chosen);
      const load::ActiveContext context = module_of(self).activate();
      found = module_of(self).variable(name);
      gpu = context.device();
      if (reads) bytes.resize(found.size);
      const auto host = reinterpret_cast<cuda::DevicePointer>(bytes.data());
      if (!bytes.empty() && offset <= found.size && bytes.size() <= found.size - offset)
        copy_bytes(reads ? host : found.address + offset, reads ? found.address : host,
                   bytes.size());
    });
    return Py_BuildValue("KniN", found.address, static_cast<Py_ssize_t>(found.size), gpu,
                         PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)));
  });
}

PyObject* preload(PyObject* self, PyObject* list) {
  return guarded([&] {
    const std::vector<std::string> names = texts_of(list);
    unlocked([&] { module_of(self).preload(names); });
    return Py_NewRef(Py_None);
  });
}

PyObject* ready(PyObject* self, PyObject* /*nothing*/) {
  return guarded([&] {
    pass_on_log();
    return PyBool_FromLong(module_of(self).ready() ? 1 : 0);
  });
}

PyObject* wait(PyObject* self, PyObject* /*nothing*/) {
  return guarded([&] {
    unlocked([&] {
      while (!module_of(self).ready()) {
        if (base::Limit().is_cancelled()) return;
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
      module_of(self).wait();
    });
    return Py_NewRef(Py_None);
  });
}

PyObject* reload(PyObject* self, PyObject* /*nothing*/) {
  return guarded([&] {
    bool has_changed = false;
    unlocked([&] { has_changed = module_of(self).reload(); });
    return PyBool_FromLong(has_changed ? 1 : 0);
  });
}

PyObject* find_device(PyObject* /*module*/, PyObject* number) {
  return guarded([&] {
    const cuda::DevicePointer address = PyLong_AsUnsignedLongLongMask(number);
    std::optional<cuda::Device> device;
    unlocked([&] { device = device_of(address); });
    return device ? PyLong_FromLong(*device) : Py_NewRef(Py_None);
  });
}

// None stands for all streams.
PyObject* wait_for_stream(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    PyObject* given = nullptr;
    PyObject* device = nullptr;
    parse(arguments, "OO", &given, &device);
    auto* stream = static_cast<cuda::Stream>(given == Py_None ? nullptr : PyLong_AsVoidPtr(given));
    if (PyErr_Occurred() != nullptr) throw PythonError();
    const std::optional<cuda::Device> chosen = device_in(device);
    unlocked([&] {
      const OnDevice on_device(chosen);
      given == Py_None ? wait_for_gpu() : wait_for(stream);
    });
    return Py_NewRef(Py_None);
  });
}

// The capsule is not consumed, so it frees the tensor itself.
PyObject* read_capsule(PyObject* /*module*/, PyObject* capsule) {
  return guarded([&] {
    const bool is_versioned = PyCapsule_IsValid(capsule, "dltensor_versioned") != 0;
    void* pointer = PyCapsule_GetPointer(capsule, is_versioned ? "dltensor_versioned" : "dltensor");
    if (pointer == nullptr) throw PythonError();
    const auto* versioned = static_cast<const dlpack::VersionedTensor*>(pointer);
    if (is_versioned && versioned->major != 1)
      throw base::Error(ANYSM_ERROR_SIGNATURE, "is of an unknown version of DLPack",
                        "update anysm");
    const dlpack::Tensor& tensor =
        is_versioned ? versioned->tensor : *static_cast<const dlpack::Tensor*>(pointer);
    const auto tuple_of = [&](const int64_t* numbers) {
      if (numbers == nullptr && tensor.dimensions > 0) return Py_NewRef(Py_None);
      Object all(PyTuple_New(tensor.dimensions));
      for (int32_t i = 0; i < tensor.dimensions; ++i)
        PyTuple_SetItem(all.get(), i, PyLong_FromLongLong(numbers[i]));
      return all.release();
    };
    const uint64_t address = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
    return Py_BuildValue("KiiiNNi", static_cast<unsigned long long>(address), tensor.code,
                         tensor.bits, tensor.lanes, tuple_of(tensor.shape),
                         tuple_of(tensor.strides),
                         is_versioned && (versioned->flags & dlpack::kReadOnly) != 0 ? 1 : 0);
  });
}

PyObject* make_module_type() {
  static PyMethodDef methods[] = {{"kernel", kernel, METH_O},
                                  {"deferred_kernel", deferred_kernel, METH_O},
                                  {"lacks_template_arguments", lacks_template_arguments, METH_O},
                                  {"deduce_name", deduce_name, METH_VARARGS},
                                  {"kernel_names", kernel_names, METH_NOARGS},
                                  {"__reduce__", reduce_module, METH_NOARGS},
                                  {"offer", offer, METH_VARARGS},
                                  {"variable", variable, METH_VARARGS},
                                  {"preload", preload, METH_O},
                                  {"ready", ready, METH_NOARGS},
                                  {"wait", wait, METH_NOARGS},
                                  {"reload", reload, METH_NOARGS},
                                  {}};
  static PyType_Slot slots[] = {
      {Py_tp_dealloc, reinterpret_cast<void*>(ModuleSelf::destroy)}, {Py_tp_methods, methods}, {}};
  static PyType_Spec spec{"anysm._native.Module", sizeof(ModuleSelf), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  return module_type = PyType_FromSpec(&spec);
}

}  // namespace

Request::Request(PyObject* tuple) {
  std::array<PyObject*, 6> lists{};
  std::array<int, 4> flags{};
  parse(tuple, "OOOOOOpppp", &lists[0], &lists[1], &lists[2], &lists[3], &lists[4], &lists[5],
        &flags[0], &flags[1], &flags[2], &flags[3]);
  spec.inputs = inputs_in(lists[0]);
  for (PyObject* item : items_of(lists[1])) {
    std::array<PyObject*, 3> fields{};
    parse(item, "OOO", &fields[0], &fields[1], &fields[2]);
    const std::string sms = text_of(fields[1]);
    spec.variants.push_back({text_of(fields[0]),
                             sms.empty() ? arch::SmRange{} : arch::parse_sm_range(sms),
                             inputs_in(fields[2])});
  }
  spec.options = texts_of(lists[2]);
  for (spec::SpecInput& header : inputs_in(lists[3]))
    spec.headers.push_back({header.name, header.bytes.value_or("")});
  spec.instantiations = texts_of(lists[4]);
  spec.flags = {flags[0] != 0, flags[1] != 0, flags[2] != 0};
  specialize_later = flags[3] != 0;
  runtime = runtime_for(lists[5]);
}

PyObject* make_module(std::shared_ptr<launch::Module> module) {
  auto made = std::make_unique<Module>();
  made->module = std::move(module);
  return ModuleSelf::make(module_type, std::move(made));
}

launch::Module& module_of(PyObject* self) { return *ModuleSelf::of(self).module; }

}  // namespace anysm::python

PyMODINIT_FUNC PyInit__native() {
  using namespace anysm::python;
  static PyMethodDef functions[] = {{"load", load, METH_O},
                                    {"compile", compile_cubin, METH_VARARGS},
                                    {"tune", tune, METH_VARARGS},
                                    {"device_of", find_device, METH_O},
                                    {"wait_for", wait_for_stream, METH_VARARGS},
                                    {"read_capsule", read_capsule, METH_O},
                                    {}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "anysm._native", nullptr, -1, functions};
  return guarded([] {
    Object module(PyModule_Create(&definition));
    if (PyModule_AddObjectRef(module.get(), "Module", make_module_type()) != 0 ||
        PyModule_AddObjectRef(module.get(), "Kernel", make_kernel_type()) != 0 ||
        PyModule_AddStringConstant(module.get(), "version", ANYSM_VERSION) != 0) {
      throw PythonError();
    }
    return module.release();
  });
}
