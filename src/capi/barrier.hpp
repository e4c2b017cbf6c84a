#pragma once

#include <anysm/anysm.h>

#include <algorithm>
#include <memory>

#include "launch/module.hpp"
#include "spec/spec.hpp"

struct anysm_runtime {
  std::shared_ptr<anysm::jit::Runtime> runtime;
};

struct anysm_spec {
  anysm::spec::Spec spec;
  bool specialize_later = false;
};

struct anysm_module : anysm::launch::Module {
  using Module::Module;
};

namespace anysm::capi {

/// Call in a catch block: keeps the message for anysm_last_error, and gives the status.
anysm_status status_of_exception() noexcept;
[[noreturn]] void throw_bad_argument(const char* name, const char* problem);

/// No exception may cross into C.
template <class Action>
anysm_status guarded(Action action) noexcept {
  try {
    action();
    return ANYSM_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <class Type>
Type* required(Type* pointer, const char* name) {
  if (pointer == nullptr) throw_bad_argument(name, "is null");
  return pointer;
}

inline std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

/// A caller's struct, which may be from a later header if it leaves the newer fields zero. When a
/// struct grows, its first size takes the place of `sizeof` in the check.
template <class Struct>
const Struct& read_struct(const Struct* given, const char* name) {
  const size_t size = required(given, name)->size;
  if (size < sizeof(Struct) || size > 4096)
    throw_bad_argument(name, "has a `size` that is not its sizeof");
  const auto* bytes = reinterpret_cast<const char*>(given);
  if (std::any_of(bytes + sizeof(Struct), bytes + size, [](char byte) { return byte != 0; })) {
    throw_bad_argument(name, "sets a field that this version of anysm lacks");
  }
  return *given;
}

/// Fills in as much of a caller's struct as this version knows, and leaves its `size`.
template <class Struct>
void write_struct(Struct* wanted, Struct value, const char* name) {
  value.size = required(wanted, name)->size;
  if (value.size < sizeof(Struct)) throw_bad_argument(name, "has a `size` that is not its sizeof");
  *wanted = value;
}

}  // namespace anysm::capi
