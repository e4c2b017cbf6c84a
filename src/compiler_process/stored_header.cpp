#include "compiler_process/stored_header.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <future>
#include <memory>

#include "base/hash.hpp"
#include "base/os/serve.hpp"
#include "compiler_process/calls.hpp"

namespace anysm::compiler_process {
namespace {

namespace fs = std::filesystem;

constexpr size_t kHeaderHeapSize = size_t{1} << 30;  // address space only; CUB fills 180 MB of it
constexpr long kSealSize = 32;
constexpr int kExitWrongSeal = 103;

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<FILE, CloseFile>;

OpenFile open_stream(const std::string& path, const char* mode) {
  return OpenFile(std::fopen(path.c_str(), mode));
}

class FileDigests {
 public:
  /// A file that cannot be read counts as an empty one.
  void add(const std::string& path, uint64_t most_bytes = UINT64_MAX) {
    const OpenFile file = open_stream(path, "rb");
    for (size_t count = piece_.size(); file && count == piece_.size(); most_bytes -= count) {
      count = std::fread(piece_.data(), 1, std::min<uint64_t>(piece_.size(), most_bytes), &*file);
      all_ += base::hash({piece_.data(), count}).hex();
    }
  }
  void add_text(const std::string& text) { all_ += text + '\n'; }
  std::string hex() const { return base::hash(all_).hex(); }

 private:
  std::string piece_ = std::string(256 << 10, '\0');
  std::string all_;
};

std::string digest_of_watched(const StoredHeader& header) {
  std::vector<std::string> paths;
  for (const std::string& root : header.watched) {
    std::error_code error;
    if (fs::is_regular_file(root, error)) paths.push_back(root);
    fs::recursive_directory_iterator item(root, fs::directory_options::follow_directory_symlink,
                                          error);
    for (; !error && item != fs::recursive_directory_iterator(); item.increment(error)) {
      std::error_code ignored;
      if (item->is_regular_file(ignored)) paths.push_back(item->path().string());
    }
  }
  std::sort(paths.begin(), paths.end());
  FileDigests digests;
  for (const std::string& path : paths) {
    digests.add_text(path);
    digests.add(path);
  }
  return digests.hex();
}

// The name that the header is stored under is its key, so under another name the seal is wrong.
std::string seal_for(const StoredHeader& header, const std::string& path, uint64_t size,
                     const std::string& watched) {
  FileDigests digests;
  digests.add_text(fs::path(header.path).filename().string());
  digests.add_text(watched);
  digests.add(path, size);
  return digests.hex();
}

// Empty if the file has none.
std::string seal_of(const std::string& path) {
  const OpenFile file = open_stream(path, "rb");
  std::string seal(kSealSize, '\0');
  const bool is_read = file && std::fseek(&*file, -kSealSize, SEEK_END) == 0 &&
                       std::fread(seal.data(), kSealSize, 1, &*file) == 1;
  return is_read ? seal : "";
}

bool write_text(const std::string& path, const char* mode, const std::string& text) {
  OpenFile file = open_stream(path, mode);
  return file && std::fputs(text.c_str(), &*file) >= 0 && std::fclose(file.release()) == 0;
}

// Clearing the cache deletes the lock first, and then the drafts and the headers.
void write_header(Job job, const std::function<bool()>& has_lock) {
  const StoredHeader& header = job.stored;
  const std::string watched = digest_of_watched(header);
  job.files[0].bytes = header.start + "typedef int anysm_end_of_start;\n";
  job.name_expressions.clear();
  job.options.push_back("--create-pch=" + header.draft);
  std::error_code error;
  if (run_job(job).status == 0 && digest_of_watched(header) == watched) {
    const uint64_t size = fs::file_size(header.draft, error);
    const bool is_written =
        !error && size + kSealSize <= header.most_bytes
            ? write_text(header.draft, "ab", seal_for(header, header.draft, size, watched))
            : write_text(header.draft, "wb", "");
    if (is_written && has_lock()) fs::rename(header.draft, header.path, error);
  }
  fs::remove(header.draft, error);
}

Reply run_and_write_header(const Job& job) {
  const StoredHeader& header = job.stored;
  const int writer = base::start_copy(header.lock, header.path,
                                      [&](const auto& has_lock) { write_header(job, has_lock); });
  Reply reply = run_job(job);
  if (writer != 0 && reply.status != 0) {  // the headers may be what is wrong
    base::kill_copy(writer);
    std::remove(header.draft.c_str());
  }
  return reply;
}

Reply run_and_check_header(const Job& job) {
  const StoredHeader& header = job.stored;
  const std::string seal = seal_of(header.path);
  std::future<void> check = std::async(std::launch::async, [&] {
    std::error_code error;
    const uint64_t size = fs::file_size(header.path, error) - kSealSize;
    if (seal_for(header, header.path, size, digest_of_watched(header)) != seal) {
      base::end_serving(kExitWrongSeal);
    }
  });
  Reply reply = run_job(job);
  check.get();
  // Otherwise NVRTC may have read another file than the one that was checked.
  if (seal_of(header.path) != seal) base::end_serving(kExitWrongSeal);
  return reply;
}

}  // namespace

uint64_t prepare_for_stored_headers(const Job& job) {
  std::string why_not;
  const auto library = open_library(job, why_not);
  const uint64_t addresses = base::settle_addresses();
  int (*set_heap_size)(size_t) = nullptr;
  const bool is_ready = addresses != 0 && library &&
                        library->bind(set_heap_size, "nvrtcSetPCHHeapSize") &&
                        set_heap_size(kHeaderHeapSize) == 0;
  // The fence is aligned to far more than a library is, so it does not tell where that lies.
  return is_ready ? addresses ^ (reinterpret_cast<uintptr_t>(set_heap_size) << 20) : 0;
}

Reply run_with_stored_header(const Job& job) {
  return job.stored.start.empty() ? run_and_check_header(job) : run_and_write_header(job);
}

}  // namespace anysm::compiler_process
