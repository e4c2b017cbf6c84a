#include "parameters.hpp"

#include <algorithm>

namespace anysm::python {
namespace {

void read_type(Parameter& parameter) {
  const auto type = launch::ParameterType::named(parameter.type);
  if (type.pointers > 0) {
    parameter.kind = Parameter::pointer;
    parameter.is_written = type.is_written;
    if (type.pointers == 1) parameter.element = type.element;
  } else if (type.element.bits / 8U * type.element.lanes == parameter.size) {
    parameter.kind = Parameter::value;
    parameter.element = type.element;
  }
}

}  // namespace

size_t Parameter::alignment() const {
  constexpr size_t kStrictest = 16;
  return std::min<size_t>(element.bits / 8 * (element.lanes == 3 ? 1 : element.lanes), kStrictest);
}

std::vector<Parameter> parameters_of(const compile::BuiltModule& built,
                                     const compile::KernelInfo& kernel) {
  std::vector<std::string> types = built.parameter_types(kernel);
  std::vector<Parameter> parameters;
  for (const compile::KernelParameter& declared : kernel.parameters) {
    std::string& type = types[parameters.size()];
    Parameter& parameter =
        parameters.emplace_back(Parameter{declared.name, std::move(type), declared.size});
    if (declared.is_integer) parameter.kind = Parameter::integer;
    read_type(parameter);
  }
  return parameters;
}

}  // namespace anysm::python
