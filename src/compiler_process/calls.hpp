#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/os/shared_library.hpp"
#include "compiler_process/job.hpp"

// The calls of NVRTC and nvJitLink, with our own prototypes. Each of theirs returns 0 for success.
namespace anysm::compiler_process {

/// Opens the job's library, if this process has not yet.
std::optional<base::SharedLibrary> open_library(const Job& job, std::string& why_not);
Reply run_job(const Job& job);

/// Finds a library's functions, and remembers the first that it lacks.
struct Binder {
  template <class Function>
  void operator()(Function*& function, const std::string& name) {
    if (!library.bind(function, name.c_str()) && missing.empty()) missing = name;
  }
  Reply failure() const { return {.stopped_at = Reply::Step::load, .log = "it lacks " + missing}; }

  const base::SharedLibrary& library;
  std::string missing{};
};

/// One of the outputs that are fetched by asking for the size and then for the bytes.
struct Output {
  void bind(Binder& binder, const std::string& start, const std::string& end = {});
  /// Gives the library's status.
  int fetch(void* handle, std::string& into) const;

  int (*get_size)(void*, size_t*) = nullptr;
  int (*get_bytes)(void*, char*) = nullptr;
};

/// The strings as C sees them; good while they live.
std::vector<const char*> c_strings(const std::vector<std::string>& strings);

Reply list_sms(Binder binder);
Reply compile(Binder binder, const Job& job);
Reply link(Binder binder, const Job& job);

}  // namespace anysm::compiler_process
