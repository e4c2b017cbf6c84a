#pragma once

#include <string>
#include <string_view>

#include "base/os/descriptor.hpp"

namespace anysm::base {

/// A file as memory, for reading a few places of a large one. Only for files that nobody cuts short
/// meanwhile, such as installed libraries: reading past a new end is fatal.
class MappedFile {
 public:
  /// Throws Error (io, out_of_memory).
  explicit MappedFile(const std::string& path);
  MappedFile(const Descriptor& file, const std::string& name);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }
  /// Takes what has been read out of the process's resident memory. The bytes stay valid.
  void release_pages() const;

 private:
  void* start_ = nullptr;
  size_t size_ = 0;
};

}  // namespace anysm::base
