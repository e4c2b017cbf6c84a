// Leads the tuner's callbacks to anysm/_tuning.py, whose functions raise nothing: they keep an
// exception for later, and give None.
#include "devices.hpp"
#include "kernel.hpp"
#include "launch/tuner.hpp"
#include "module.hpp"

namespace anysm::python {
namespace {

/// Holds the interpreter's lock, inside unlocked().
class Relocked {
 public:
  Relocked() = default;
  ~Relocked() { PyGILState_Release(state_); }
  Relocked(const Relocked&) = delete;
  Relocked& operator=(const Relocked&) = delete;

 private:
  PyGILState_STATE state_ = PyGILState_Ensure();
};

Object list_of(const launch::Candidate& candidate) {
  Object list(PyList_New(0));
  for (const size_t index : candidate)
    PyList_Append(list.get(), Object(PyLong_FromSize_t(index)).get());
  return list;
}

Object answer_of(PyObject* result) {
  Object answer(result);
  if (result == Py_None)
    throw base::Error(ANYSM_ERROR_CANCELLED, "a function of the author's failed");
  return answer;
}

// Each is an address, a size, DLPack's code and bits, and the bytes if it is on the host.
std::vector<launch::TrialOutput> outputs_in(PyObject* list) {
  std::vector<launch::TrialOutput> outputs;
  for (PyObject* item : items_of(list)) {
    launch::TrialOutput& output = outputs.emplace_back();
    unsigned long long size = 0;
    PyObject* bytes = nullptr;
    parse(item, "KKbbO", &output.buffer.address, &size, &output.buffer.element.code,
          &output.buffer.element.bits, &bytes);
    output.buffer.size = size;
    output.bytes = text_of(bytes);
  }
  return outputs;
}

}  // namespace

PyObject* tune(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    std::array<PyObject*, 8> given{};
    auto& [spec, name, space, file, device, scratch, allows, run] = given;
    const char* size = nullptr;
    double tolerance = 0;
    int again = 0;
    parse(arguments, "OOOOOOOOsdp", &spec, &name, &space, &file, &device, &scratch, &allows, &run,
          &size, &tolerance, &again);
    const Request module(spec);
    launch::TuningRequest request{module.spec,   text_of(name), {},        size,
                                  text_of(file), tolerance,     again != 0};
    for (PyObject* item : items_of(space)) {
      const std::vector<std::string> texts = texts_of(item);
      request.space.push_back({texts.at(0), {texts.begin() + 1, texts.end()}});
    }
    for (const launch::TrialOutput& kept : outputs_in(scratch))
      request.declared.push_back(kept.buffer);
    request.load = [&](const spec::Spec& tuned, std::shared_ptr<launch::Trial> trial) {
      return std::make_shared<launch::Module>(module.runtime, tuned, false, std::move(trial));
    };
    if (allows != Py_None) {
      request.allows = [function = allows](const launch::Candidate& candidate) {
        const Relocked scope;
        return answer_of(PyObject_CallFunctionObjArgs(function, list_of(candidate).get(), nullptr))
                   .get() == Py_True;
      };
    }
    if (run != Py_None) {
      request.run = [function = run](const std::shared_ptr<launch::Module>& built,
                                     const launch::Candidate& candidate) {
        const Relocked scope;
        const Object owner(make_module(built));
        return outputs_in(answer_of(PyObject_CallFunctionObjArgs(function, owner.get(),
                                                                 list_of(candidate).get(), nullptr))
                              .get());
      };
    }
    const std::optional<cuda::Device> gpu = device_in(device);
    launch::TuningResult result;
    std::shared_ptr<launch::Module> loaded;
    unlocked([&] {
      const OnDevice on_device(gpu);
      result = launch::tune(*module.runtime, request);
      loaded = std::make_shared<launch::Module>(module.runtime, request.spec_for(result.chosen),
                                                module.specialize_later);
    });
    return Py_BuildValue("NNs", make_module(std::move(loaded)), list_of(result.chosen).release(),
                         result.origin);
  });
}

}  // namespace anysm::python
