#include "compiler_process/calls.hpp"

namespace anysm::compiler_process {

std::optional<base::SharedLibrary> open_library(const Job& job, std::string& why_not) {
  // NVRTC asks for its builtins by bare name, which finds nothing, or another installation's copy,
  // unless the right one is loaded already.
  const bool has_builtins =
      job.task == Task::link || base::SharedLibrary::open(job.builtins, why_not);
  return has_builtins ? base::SharedLibrary::open(job.library, why_not) : std::nullopt;
}

Reply run_job(const Job& job) {
  std::string why_not;
  const auto library = open_library(job, why_not);
  if (!library) return {.stopped_at = Reply::Step::load, .log = why_not};
  if (job.task == Task::list_sms) return list_sms({*library});
  return job.task == Task::link ? link({*library}, job) : compile({*library}, job);
}

void Output::bind(Binder& binder, const std::string& start, const std::string& end) {
  binder(get_size, start + "Size" + end);
  binder(get_bytes, start + end);
}

int Output::fetch(void* handle, std::string& into) const {
  size_t size = 0;
  const int status = get_size(handle, &size);
  if (status != 0 || size == 0) return status;
  into.assign(size, '\0');  // a log's NUL may come after its size, where the string has room
  return get_bytes(handle, into.data());
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

}  // namespace anysm::compiler_process
