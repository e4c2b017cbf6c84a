#include "base/os/mapped_file.hpp"

#include <cerrno>

#include "base/error.hpp"
#include "base/os/file_calls.hpp"
#include "base/os/system.hpp"
#include "base/os/windows/win32.hpp"
#include "base/strings.hpp"

namespace anysm::base {

MappedFile::MappedFile(const std::string& path)
    : MappedFile(open_file(path, Open::stored_input), path) {}

MappedFile::MappedFile(const Descriptor& file, const std::string& name) {
  if (const std::optional<FileInfo> info = info_of(file)) {
    size_ = info->size;
    if (size_ == 0) return;
    const Descriptor mapping =
        own_handle(CreateFileMappingW(handle_of(file), nullptr, PAGE_READONLY, 0, 0, nullptr));
    if (mapping) start_ = MapViewOfFile(handle_of(mapping), FILE_MAP_READ, 0, 0, size_);
    if (succeeded(start_ != nullptr)) return;
  }
  const int cause = errno;
  const std::string text = base::format("cannot read '{}': {}", name, error_text(cause));
  if (is_shortage(cause)) throw shortage_error(text);
  throw Error(ANYSM_ERROR_IO, text, "check the path and its permissions");
}

// Unlocking pages that are not locked takes them out of the working set.
void MappedFile::release_pages() const {
  if (start_ != nullptr) VirtualUnlock(start_, size_);
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) UnmapViewOfFile(start_);
}

}  // namespace anysm::base
