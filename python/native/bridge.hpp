#pragma once

#include <Python.h>

#include <chrono>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "base/deadline.hpp"
#include "base/log.hpp"

// Between Python's limited API and anysm: references, errors, the log and the interpreter's lock.
namespace anysm::python {

/// Thrown where a Python exception has been set.
struct PythonError {};

/// Owns a reference.
class Object {
 public:
  Object() = default;
  /// Takes the result of a call of Python's, and throws PythonError if that failed.
  explicit Object(PyObject* made) : object_(made) {
    if (made == nullptr) throw PythonError();
  }
  Object(Object&& other) noexcept : object_(other.release()) {}
  Object& operator=(Object&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Object() { Py_XDECREF(object_); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_ = nullptr;
};

template <class... Fields>
void parse(PyObject* tuple, const char* format, Fields*... fields) {
  if (PyArg_ParseTuple(tuple, format, fields...) == 0) throw PythonError();
}

/// Of bytes; or of a str, in the file system's encoding.
std::string text_of(PyObject* object);
std::vector<std::string> texts_of(PyObject* list);
std::vector<PyObject*> items_of(PyObject* list);
PyObject* str_of(const std::string& text);
/// An attribute of one of the package's modules.
Object imported(const char* module, const char* name);

/// Messages wait here, since a worker must not ask for the interpreter's lock, which it may never
/// get once the interpreter is ending. They go to `logging` when a call of the package returns.
base::Log::Callback log_callback();
void pass_on_log();

/// Call in a catch block: sets the Python exception for it.
void raise_current() noexcept;

/// For the body of a function that Python calls.
template <class Body>
PyObject* guarded(Body body) noexcept {
  try {
    return body();
  } catch (...) {
    raise_current();
    return nullptr;
  }
}

/// While it lives, other threads run, and Ctrl-C cancels this one's compiles.
class Unlocked : public base::Interruption {
 public:
  Unlocked() : thread_(PyEval_SaveThread()) {}
  ~Unlocked() override { lock_again(); }

  bool has_happened() override;
  bool was_interrupted() const { return was_interrupted_; }

 private:
  void lock_again();

  PyThreadState* thread_;
  std::chrono::steady_clock::time_point next_look_{};
  bool was_interrupted_ = false;
};

/// Every call into anysm goes through this.
template <class Work>
void unlocked(Work work) {
  std::exception_ptr failure;
  {
    Unlocked scope;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    if (scope.was_interrupted()) throw PythonError();
  }
  pass_on_log();
  if (failure) std::rethrow_exception(failure);
}

/// A Python object that holds a C++ one.
template <class Value>
struct Holder {
  PyObject head;
  Value* value;

  static Value& of(PyObject* self) { return *reinterpret_cast<Holder*>(self)->value; }
  static PyObject* make(PyObject* type, std::unique_ptr<Value> value) {
    Object self(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type), 0));
    reinterpret_cast<Holder*>(self.get())->value = value.release();
    return self.release();
  }
  static void destroy(PyObject* self) {
    PyTypeObject* type = Py_TYPE(self);
    delete reinterpret_cast<Holder*>(self)->value;
    PyObject_Free(self);
    Py_DECREF(type);
  }
};

}  // namespace anysm::python
