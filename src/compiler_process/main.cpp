#include <filesystem>

#include "base/os/serve.hpp"
#include "compiler_process/calls.hpp"
#include "compiler_process/stored_header.hpp"

// The program that runs NVRTC and nvJitLink for a host. It is embedded in the library, and never
// installed.
namespace anysm::compiler_process {
namespace {

constexpr int kIdleSeconds = 10;
constexpr int kIdleSecondsWithHeaders = 120;  // they took seconds to make, and go with the process

base::Served serve_job(std::string_view message) {
  static int idle_seconds = kIdleSeconds;
  const Job job = decode_job(message);
  if (!job.headers_folder.empty()) {
    base::delete_at_end(job.headers_folder);
    idle_seconds = kIdleSecondsWithHeaders;
  }
  static const std::string first_library = job.library;
  static const uint64_t addresses =
      job.fixed_addresses ? prepare_for_stored_headers(job) : uint64_t{0};
  std::error_code ignored;
  std::filesystem::current_path(job.working_folder, ignored);
  Reply reply = job.stored.path.empty() ? run_job(job) : run_with_stored_header(job);
  if (job.library == first_library) reply.addresses = addresses;
  std::filesystem::current_path("/", ignored);  // an idle process keeps no disk from unmounting
  return {encode(reply), idle_seconds};
}

}  // namespace
}  // namespace anysm::compiler_process

int main(int /*count*/, char** arguments) {
  anysm::base::serve_host(arguments, anysm::compiler_process::serve_job);
}
