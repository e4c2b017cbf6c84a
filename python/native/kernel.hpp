#pragma once

#include "bridge.hpp"
#include "launch/module.hpp"

namespace anysm::python {

/// The type anysm.Kernel.
PyObject* make_kernel_type();
/// Looks the kernel up in `owner`, a module.
PyObject* make_kernel(PyObject* owner, const std::string& name);
/// One that is looked up when it is called: a template whose arguments come from each call, or a
/// kernel that was unpickled, where CUDA may not be started yet.
PyObject* make_deferred_kernel(PyObject* owner, const std::string& name);

/// None, or a GPU's number.
std::optional<cuda::Device> device_in(PyObject* object);

}  // namespace anysm::python
