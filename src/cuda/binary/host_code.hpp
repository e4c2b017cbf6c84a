#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/binary/image.hpp"

namespace anysm::cuda {

/// Whether the bytes start as a program, a shared library or an object for Linux does.
bool is_host_code(std::string_view bytes);
/// The same for a program or a DLL for Windows.
bool is_windows_code(std::string_view bytes);

/// Gathers the GPU code of a program or library, or of the objects of one archive. It points into
/// the bytes that it is given.
class HostCode {
 public:
  /// `after_reading` is called now and then while a large file is read, so that its pages can be
  /// released.
  explicit HostCode(std::string name, std::function<void()> after_reading = {})
      : name_(std::move(name)), after_reading_(std::move(after_reading)) {}

  /// Takes host code, or fatbins one after the other. Programs that use the driver API keep
  /// fatbins as plain arrays, and finding those means reading all of the file's data. With
  /// `is_quick`, that is not done for a large file that imports no function to load one with.
  /// Throws Error (bad_input).
  void add(std::string_view bytes, bool is_quick = false);
  /// One for each module. All that was compiled with -rdc is one.
  std::vector<Image> images() const;
  /// The major version of the CUDA runtime that it is linked with; 0 if it has none.
  int runtime_major() const;
  /// The same, but only of a shared runtime.
  int shared_runtime() const { return shared_runtime_; }
  const std::string& name() const { return name_; }
  /// The ELF files that were added.
  const std::vector<std::string_view>& files() const { return files_; }

 private:
  void add_elf(std::string_view bytes, bool is_quick);
  void add_from_data(std::string_view bytes);

  std::string name_;
  std::function<void()> after_reading_;
  std::vector<std::string_view> files_;
  std::vector<std::string_view> fatbins_;
  std::vector<std::string_view> objects_;  // relocatable
  std::vector<std::string_view> linked_;   // what a device link made of those
  bool has_runtime_ = false;
  int shared_runtime_ = 0;
};

/// The major version of the shared CUDA runtime that an ELF file's dynamic strings name, or 0.
int shared_runtime_in(std::string_view strings);

}  // namespace anysm::cuda
