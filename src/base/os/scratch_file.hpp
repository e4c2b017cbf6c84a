#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/os/descriptor.hpp"
#include "base/os/files.hpp"

namespace anysm::base {

/// A file to exchange with a child process. It lives in memory where the system allows, so that it
/// needs no writable folder and leaves nothing behind. Members throw Error (io).
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view content = {});

  /// What the child is to open.
  const std::string& path() const { return path_; }
  std::string read() const { return read_file(path_); }
  /// Negative for a file on disk.
  int descriptor() const { return memory_.number(); }

  /// Makes a child that opens this empty file wait, until release() or for as long as the system
  /// allows: usually 45 s. False if the system cannot do that.
  bool hold();
  /// Fills a file that is held. False if that failed, or if a child may have read it too early.
  bool release(std::string_view content);

 private:
  Descriptor memory_;
  std::unique_ptr<TempFolder> folder_;
  std::string path_;
};

}  // namespace anysm::base
