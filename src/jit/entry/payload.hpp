#pragma once

#include <string>
#include <string_view>

#include "compile/result/built_module.hpp"
#include "jit/entry/built_with.hpp"

// What a cache entry holds. See jit/entry/built_with.hpp and jit/entry/built_format.hpp for the
// parts.
//   first format  = number (1) built with (module | binary)
//   second format = first format number (2) lacks digest (choice) bytes (log) [details of a module]
//                   [number (generation) [warnings of a module] [toolkit extras]]
// Each only appends, so that machines with any release can share a cache.
namespace anysm::jit {

/// `Value` is a BuiltModule or a Binary.
template <class Value>
struct Payload {
  Value value;
  BuiltWith with{};
  /// Of a binary: the choice_of() of its module. Another choice has the same key, and other code.
  base::Digest choice{};
  std::string log{};
};

/// Stands for the variant and the form that a split module was built from, and its refusals.
base::Digest choice_of(const compile::BuiltModule& built);

/// In the format that `with` names.
template <class Value>
std::string write_payload(const Payload<Value>& payload);
/// False if it is damaged, or of a format that this release does not know.
template <class Value>
bool read_payload(std::string_view bytes, Payload<Value>& payload);

}  // namespace anysm::jit
