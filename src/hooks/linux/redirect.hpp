#pragma once

#include <link.h>

#include <cstring>

// The shared CUDA runtime and PyTorch answer every file from one copy of a GPU's properties, so the
// driver's hooks cannot tell their callers apart. Each file's own imports of those queries are
// therefore pointed at code that makes the call, and then has the hooks correct the answer.
//
// That must happen after the loader has bound the file and before any of its code runs, and the
// driver may not be loaded by then. At just that time a file's start-up code calls __gmon_start__,
// if there is one. libanysm_hooks.so defines it, and the auditor makes the file's own symbol of
// that name defined. Both have this code, which uses only the C library.
namespace anysm::hooks {

enum class Query {
  none,
  attribute,        // error (int* value, int attribute, int device)
  properties,       // error (cudaDeviceProp*, int device)
  torch_properties  // cudaDeviceProp* (), or with a device
};

inline Query query_named(const char* name) {
  const auto is = [&](const char* other) { return std::strcmp(name, other) == 0; };
  if (name[0] == 'c' && name[1] == 'u') {
    if (is("cudaDeviceGetAttribute")) return Query::attribute;
    if (is("cudaGetDeviceProperties") || is("cudaGetDeviceProperties_v2")) return Query::properties;
  } else if (std::strncmp(name, "_ZN2at4cuda", std::strlen("_ZN2at4cuda")) == 0) {
    if (is("_ZN2at4cuda19getDevicePropertiesEa") || is("_ZN2at4cuda19getDevicePropertiesEl") ||
        is("_ZN2at4cuda26getCurrentDevicePropertiesEv")) {
      return Query::torch_properties;
    }
  }
  return Query::none;
}

/// What the hooks export under this name is called after each query that succeeds. `asker` is an
/// address in the file that made it, `answer` the value or the properties, and the rest are the
/// query's other arguments. It gives the corrected answer, which is a copy only for PyTorch's.
inline constexpr const char* kCorrectAnswer = "anysm_hooks_correct_answer";
using CorrectAnswer = void*(Query query, const void* asker, void* answer, int second, int third);

/// For a file that the loader has bound.
void redirect_queries(const link_map& file);
/// The same for the file that this address is in.
void redirect_queries_of(const void* address);
/// For a file that the loader has not bound yet.
void redirect_queries_at_start(const link_map& file);

}  // namespace anysm::hooks
