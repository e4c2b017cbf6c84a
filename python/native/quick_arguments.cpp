#include "quick_arguments.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "bridge.hpp"

namespace anysm::python {
namespace {

// This way of exchange does not say whether a tensor is read-only. PyTorch's never are.
const dlpack::Exchange* find_exchange(PyObject* type) {
  if (PyObject_HasAttrString(type, "__torch_function__") == 0) return nullptr;
  PyObject* capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
  const auto* exchange = static_cast<const dlpack::Exchange*>(
      capsule != nullptr ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : nullptr);
  Py_XDECREF(capsule);
  PyErr_Clear();
  return exchange != nullptr && exchange->major == 1 && exchange->view_from_python != nullptr
             ? exchange
             : nullptr;
}

// The first few types are remembered, and so kept alive. The interpreter's lock guards the list.
const dlpack::Exchange* exchange_of(PyObject* object) {
  static std::array<std::pair<PyObject*, const dlpack::Exchange*>, 16> known{};
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(object));
  for (auto& entry : known) {
    if (entry.first == type) return entry.second;
    if (entry.first != nullptr) continue;
    const dlpack::Exchange* exchange = find_exchange(type);
    if (entry.first == nullptr) entry = {Py_NewRef(type), exchange};
    return exchange;
  }
  return find_exchange(type);
}

// The count of elements, if they lie side by side. A lone element of a view may be a negated one.
std::optional<int64_t> contiguous_count(const dlpack::Tensor& tensor) {
  int64_t count = 1;
  for (int32_t axis = tensor.dimensions; axis-- > 0; count *= tensor.shape[axis]) {
    if (tensor.strides != nullptr && tensor.shape[axis] != 1 && tensor.strides[axis] != count)
      return std::nullopt;
  }
  return count > 1 ? std::optional(count) : std::nullopt;
}

bool convert_integer(const Parameter& parameter, PyObject* argument, uint64_t& slot) {
  int overflow = 0;
  const long long number = PyLong_AsLongLongAndOverflow(argument, &overflow);
  const bool is_unsigned = parameter.element.code == dlpack::kUnsigned;
  const size_t value_bits = parameter.size * 8 - (is_unsigned ? 0 : 1);
  slot = static_cast<uint64_t>(number);
  if (overflow != 0 || (is_unsigned && number < 0)) return false;
  return value_bits >= 63 || (number >> value_bits) == (number < 0 ? -1 : 0);
}

bool convert_float(const Parameter& parameter, double number, uint64_t& slot) {
  if (parameter.size == sizeof number) {
    std::memcpy(&slot, &number, sizeof number);
    return true;
  }
  if (parameter.size != sizeof(float) || std::abs(number) > std::numeric_limits<float>::max())
    return false;
  const auto narrow = static_cast<float>(number);
  std::memcpy(&slot, &narrow, sizeof narrow);
  return true;
}

bool convert_number(const Parameter& parameter, PyObject* argument, uint64_t& slot) {
  const uint8_t code = parameter.element.code;
  if (parameter.kind == Parameter::integer)
    return PyLong_CheckExact(argument) && convert_integer(parameter, argument, slot);
  if (parameter.kind != Parameter::value || parameter.element.lanes != 1) return false;
  if (code == dlpack::kBool) {
    slot = argument == Py_True ? 1 : 0;
    return PyBool_Check(argument);
  }
  if (code == dlpack::kFloat)
    return PyFloat_CheckExact(argument) &&
           convert_float(parameter, PyFloat_AsDouble(argument), slot);
  return code <= dlpack::kUnsigned && PyLong_CheckExact(argument) &&
         convert_integer(parameter, argument, slot);
}

}  // namespace

bool QuickArguments::convert(const std::vector<Parameter>& parameters, PyObject* arguments) {
  if (parameters.size() > kMostArguments || PyTuple_Size(arguments) != std::ssize(parameters))
    return false;
  for (size_t i = 0; i < parameters.size(); ++i) {
    PyObject* argument = PyTuple_GetItem(arguments, static_cast<Py_ssize_t>(i));
    addresses_[i] = &slots_[i];
    if (!convert_number(parameters[i], argument, slots_[i]) &&
        !convert_tensor(parameters[i], argument, slots_[i]))
      return false;
  }
  return true;
}

bool QuickArguments::convert_tensor(const Parameter& parameter, PyObject* argument,
                                    uint64_t& slot) {
  if (parameter.kind == Parameter::value || parameter.size != sizeof slot) return false;
  if (parameter.kind != Parameter::pointer && !parameter.type.empty()) return false;
  const dlpack::Exchange* exchange = exchange_of(argument);
  dlpack::Tensor tensor{};
  if (exchange == nullptr || exchange->view_from_python(argument, &tensor) != 0) {
    PyErr_Clear();
    return false;
  }
  const Parameter::Element& wanted = parameter.element;
  const std::optional<int64_t> count = contiguous_count(tensor);
  slot = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
  const bool has_type =
      (wanted.code == dlpack::kOpaque && slot % std::max(tensor.bits / 8, 1) == 0) ||
      (wanted.code == tensor.code && wanted.bits == tensor.bits && tensor.lanes == 1 &&
       slot % parameter.alignment() == 0 && count.value_or(0) % wanted.lanes == 0);
  // A complex tensor may be a conjugate view, which DLPack does not show.
  if (!has_type || !count || slot == 0 || tensor.code == dlpack::kComplex ||
      tensor.device_type != dlpack::kCuda || device.value_or(tensor.device) != tensor.device) {
    return false;
  }
  device = tensor.device;
  exchange_ = exchange;
  return true;
}

std::optional<cuda::Stream> QuickArguments::current_stream() const {
  void* stream = nullptr;
  if (exchange_ == nullptr) return std::nullopt;
  if (exchange_->current_stream(dlpack::kCuda, *device, &stream) != 0) throw PythonError();
  return static_cast<cuda::Stream>(stream);
}

}  // namespace anysm::python
