#include "base/os/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/os/descriptor.hpp"
#include "base/os/system.hpp"
#include "base/strings.hpp"

namespace anysm::base {

MappedFile::MappedFile(const std::string& path)
    : MappedFile(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), path) {}

MappedFile::MappedFile(const Descriptor& file, const std::string& name) {
  struct stat status {};
  if (file && fstat(file.number(), &status) == 0) {
    size_ = static_cast<size_t>(status.st_size);
    if (size_ == 0) return;
    start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
    if (start_ != MAP_FAILED) return;
  }
  const int cause = errno;
  const std::string text = base::format("cannot read '{}': {}", name, error_text(cause));
  if (is_shortage(cause)) throw shortage_error(text);
  throw Error(ANYSM_ERROR_IO, text, "check the path and its permissions");
}

void MappedFile::release_pages() const {
  if (start_ != nullptr) madvise(start_, size_, MADV_DONTNEED);
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) munmap(start_, size_);
}

}  // namespace anysm::base
