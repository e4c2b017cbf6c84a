#pragma once

#include <string>
#include <vector>

#include "compile/result/built_module.hpp"
#include "dlpack.hpp"
#include "launch/parameter_type.hpp"

namespace anysm::python {

/// What a kernel's code tells of one parameter.
struct Parameter {
  enum Kind {
    value,    // of `element`
    pointer,  // to `element`
    integer,  // an integer, an enum or a pointer, of which nothing more is known
    unknown,  // only its size is
  };
  using Element = launch::Element;

  std::string name;
  std::string type;  // as in C++; empty if the code does not tell
  size_t size = 0;
  Kind kind = unknown;
  Element element{};
  bool is_written = false;  // a pointer that is not to const

  /// What a pointer's address must be a multiple of; 0 if that is not known.
  size_t alignment() const;
};

std::vector<Parameter> parameters_of(const compile::BuiltModule& built,
                                     const compile::KernelInfo& kernel);

}  // namespace anysm::python
