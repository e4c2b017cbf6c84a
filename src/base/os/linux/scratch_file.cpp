#include "base/os/scratch_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/os/linux/spawn.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::base {

ScratchFile::ScratchFile(std::string_view content)
    : memory_(above_standard_streams(memfd_create("anysm", MFD_CLOEXEC))),
      path_(base::format("/proc/self/fd/{}", memory_.number())) {
  if (!file_size_allowed(content.size())) {
    throw Error(ANYSM_ERROR_IO, "its input is over the limit on the size of files",
                "raise that limit (ulimit -f)");
  }
  if (memory_ && access(path_.c_str(), R_OK | W_OK) == 0 && memory_.write_all(content)) return;
  memory_.close();
  folder_ = std::make_unique<TempFolder>();
  path_ = join_path(folder_->path(), "scratch");
  write_file(path_, content);
}

// A lease, which a file in memory takes only once it has been opened by name. With no owner it
// sends the host no signal.
bool ScratchFile::hold() {
  if (!memory_) return false;
  Descriptor named = above_standard_streams(open(path_.c_str(), O_RDWR | O_CLOEXEC));
  if (!named) return false;
  std::swap(memory_, named);
  named.close();
  path_ = base::format("/proc/self/fd/{}", memory_.number());
  return fcntl(memory_.number(), F_SETLEASE, F_WRLCK) == 0 &&
         fcntl(memory_.number(), F_SETOWN, 0) == 0;
}

bool ScratchFile::release(std::string_view content) {
  return file_size_allowed(content.size()) && memory_.write_all(content) &&
         fcntl(memory_.number(), F_GETLEASE) != F_UNLCK &&
         fcntl(memory_.number(), F_SETLEASE, F_UNLCK) == 0;
}

}  // namespace anysm::base
