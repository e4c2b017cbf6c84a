#pragma once

#include <memory>
#include <string_view>

#include "base/os/descriptor.hpp"
#include "base/os/mapped_file.hpp"

namespace anysm::base {

/// Room on disk for data that is too large for memory. The file has no name, so nothing is left
/// behind however the process ends. Members throw Error (io).
class SpoolFile {
 public:
  SpoolFile();

  void append(std::string_view bytes);
  /// What has been appended. It may outlive this.
  std::shared_ptr<const MappedFile> map() const;

 private:
  Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace anysm::base
