#pragma once

#include "bridge.hpp"
#include "launch/module.hpp"

// What the parts of anysm._native share about modules.
namespace anysm::python {

/// A spec, as _spec() in __init__.py gives it.
struct Request {
  explicit Request(PyObject* tuple);

  spec::Spec spec;
  bool specialize_later = false;
  std::shared_ptr<jit::Runtime> runtime;
};

/// An anysm._native.Module.
PyObject* make_module(std::shared_ptr<launch::Module> module);
launch::Module& module_of(PyObject* self);

/// The function `tune` of the package.
PyObject* tune(PyObject* module, PyObject* arguments);

}  // namespace anysm::python
