#pragma once

#include <Python.h>

#include <cstdint>

#include "launch/parameter_type.hpp"

// As much of DLPack's ABI, version 1, as is needed to read a tensor.
namespace anysm::python::dlpack {

inline constexpr int32_t kCuda = 2;
inline constexpr uint64_t kReadOnly = 1;

using enum launch::NumberKind;

struct Tensor {
  void* data;
  int32_t device_type;
  int32_t device;
  int32_t dimensions;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t* shape;
  const int64_t* strides;  // in elements; null if it is contiguous
  uint64_t byte_offset;
};

/// In a capsule named "dltensor_versioned". One named "dltensor" starts with the tensor.
struct VersionedTensor {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void* deleter;
  uint64_t flags;
  Tensor tensor;
};

/// In a capsule named "dlpack_exchange_api". Its functions give 0, or set a Python exception.
struct Exchange {
  uint32_t major;
  uint32_t minor;
  void* earlier_version;
  void* allocate;
  void* owned_from_python;
  void* owned_to_python;
  int (*view_from_python)(PyObject* object, Tensor* tensor);  // may be null
  int (*current_stream)(int32_t device_type, int32_t device, void** stream);
};

}  // namespace anysm::python::dlpack
