#pragma once

#include "base/binary.hpp"
#include "compile/result/built_module.hpp"

// Modules and binaries as cache entries hold them, in the encoding of base/binary.hpp.
//   module    = number (verdict) bytes (variant) bytes (input) bytes (reason) number (cuda arch)
//               compiler release (lowest driver) list(kernel)
//               list(bytes (expression) bytes (symbol)) list(variable) list(binary)
//               list(number (batch end)) [number (variant) number (form)]
//   kernel    = bytes (symbol) bytes (name) list(parameter) number (group) list(bytes (rule))
//               number (status) [bytes (cause) bytes (fix)]
//   parameter = bytes (name) number (offset) number (size) number (alignment)
//   variable  = bytes (symbol) bytes (name) number (group) number (used)
//   binary    = number (kind) bytes (code) compiler release (lowest driver) number (max registers)
//               number (line info) number (debug info) list(bytes (symbol) number (spilled bytes))
//   compiler  = bytes (name) release
//   release   = number (major) number (minor)
//   details   = list(number (size of each variable)) bytes (a 1 for each parameter that is a float)
//   warnings  = list(bytes (cause) bytes (text))
//   extras    = of a binary: bytes (ptxas options) list(outcome)
//               of a module: list(bytes (kernel) bytes (type)), and then the extras of each binary
//   outcome   = bytes (symbol) list(bytes (rule)) number (status) [bytes (cause) bytes (fix)]
//               list(number (each field of LaunchNeeds))
// What stands in brackets is there when the list or number before it is not empty or zero.
namespace anysm::jit {

void write_built_module(base::BinaryWriter& out, const compile::BuiltModule& built);
void write_binary(base::BinaryWriter& out, const compile::Binary& binary);
/// What the second format adds to a module.
void write_details(base::BinaryWriter& out, const compile::BuiltModule& built);
void write_warnings(base::BinaryWriter& out, const compile::BuiltModule& built);
/// What the third generation adds.
void write_extras(base::BinaryWriter& out, const compile::BuiltModule& built);
void write_extras(base::BinaryWriter& out, const compile::Binary& binary);

/// These throw Error (bad_input).
compile::BuiltModule read_built_module(base::BinaryReader& in);
compile::Binary read_binary(base::BinaryReader& in);
void read_details(base::BinaryReader& in, compile::BuiltModule& built);
void read_warnings(base::BinaryReader& in, compile::BuiltModule& built);
void read_extras(base::BinaryReader& in, compile::BuiltModule& built);
void read_extras(base::BinaryReader& in, compile::Binary& binary);

}  // namespace anysm::jit
