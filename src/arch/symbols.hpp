#pragma once

#include <cstdint>
#include <string_view>

// What a symbol's name tells. Neither PTX nor a cubin marks the variables that nothing may write,
// so they too are known by their names. In doubt the answer is no.
namespace anysm::arch {

/// Whether the driver defines it when a module is loaded: vprintf, malloc and their kin.
bool is_provided_by_driver(std::string_view symbol);
/// Whether it is one of those that libcudadevrt keeps to itself.
bool belongs_to_device_runtime(std::string_view symbol);

/// A string, a table or an initial value that the compiler made.
bool is_compiler_table(std::string_view symbol);
/// Whether it is in a namespace of the standard library, libcu++, CUB or Thrust.
bool is_from_library(std::string_view symbol);
/// An empty tag object or a trait's `value` from one of those.
bool is_library_constant(std::string_view symbol, uint64_t size);

}  // namespace anysm::arch
