#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What a host asks of a compiler process, and what it gets back. The process only makes the calls:
// the options are chosen, and the answers are judged, in cuda/tools. Both sides come from one
// build, so the encoding has no version.
namespace anysm::compiler_process {

enum class Task { list_sms, make_cubin, make_ptx, make_ltoir, link };

struct File {
  std::string name;
  std::string bytes;
  int link_kind = 0;  // nvJitLink's number for it
};

/// A precompiled header that outlives the process. Without `start` it is there, and the job's
/// options name it. With `start` it is to be written, in the background, if the job builds.
struct StoredHeader {
  std::string path{};                  // empty for none
  std::vector<std::string> watched{};  // the files and folders on disk that it may be made from
  std::string start{};                 // of the source: the directives that it stands for
  std::string draft{};
  std::string lock{};
  uint64_t most_bytes = 0;  // if it needs more, or cannot be made, an empty file says so
};

struct Job {
  Task task = Task::list_sms;
  std::string library;   // NVRTC or nvJitLink
  std::string builtins;  // NVRTC's
  int major = 0;
  std::vector<std::string> options{};
  std::vector<File> files{};  // a source and then its headers, or the inputs of a link
  std::vector<std::string> name_expressions{};
  std::string working_folder{};  // line information names the source by it
  std::string headers_folder{};  // of precompiled headers, which are of use to this process alone
  StoredHeader stored{};
  bool fixed_addresses = false;  // whether the host asked for them when it started the process
};

struct Reply {
  enum class Step { done, load, create, add, compile, collect };

  Step stopped_at = Step::done;
  int status = 0;     // what the library returned there
  uint64_t file = 0;  // the one that could not be added
  std::string log{};
  std::string code{};
  std::string ptx{};  // what a cubin was assembled from
  std::vector<std::string> lowered_names{};
  std::vector<int> sms{};
  uint64_t addresses = 0;  // as base::settle_addresses() gives them
};

std::string encode(const Job& job);
std::string encode(const Reply& reply);
/// These throw Error (bad_input).
Job decode_job(std::string_view bytes);
Reply decode_reply(std::string_view bytes);

}  // namespace anysm::compiler_process
