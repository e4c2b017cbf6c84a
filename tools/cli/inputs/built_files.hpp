#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/fleet_module.hpp"

// Finds the GPU code in what people have: programs, libraries, objects, archives, wheels, conda
// packages and folders. What cannot be read becomes a module that says why, so it never passes.
namespace anysm::cli {

inline constexpr uint64_t kMostUnpackedBytes = uint64_t{16} << 30;

/// Whether it is host code, a container, or a file of several fatbins. False if it cannot be read.
bool is_built_file(const std::string& path);

/// Thread-safe.
class BuiltFileReader {
 public:
  BuiltFileReader(unsigned threads, spec::BuildFlags flags) : threads_(threads), flags_(flags) {}

  /// A module for each file in it that has GPU code; the objects of an archive are one. Loose
  /// cubins and fatbins of one folder are one too, since a program chooses among them.
  std::vector<fleet::FleetModule> read_file(const std::string& path);
  std::vector<fleet::FleetModule> read_folder(const std::string& path);
  /// The same for bytes that outlive the modules.
  std::vector<fleet::FleetModule> read_bytes(std::string_view bytes, const std::string& name);
  /// Only if it is host code or a package of anysm's.
  std::vector<fleet::FleetModule> read_installed(const std::string& path);

  unsigned threads() const { return threads_; }
  /// How many programs, libraries, objects and archives had no GPU code.
  size_t files_without_code() const { return without_code_; }

 private:
  struct Source;
  struct Found;

  template <class Read>
  Found read_each(size_t count, Read read);
  Found read_path(const std::string& path, bool (*is_wanted)(std::string_view, std::string_view));
  Found read(const Source& source);
  Found read_host_code(const Source& source, const std::vector<std::string_view>& parts);
  Found read_zip(const Source& source);
  Found read_zstd(const Source& source);
  Found read_archive(const Source& source, bool is_ar);
  std::vector<fleet::FleetModule> finish(Found found) const;

  unsigned threads_;
  spec::BuildFlags flags_;
  std::atomic<size_t> without_code_ = 0;
};

/// A file of one fatbin is a module for the library, and an image for a program that loads it under
/// the hooks. Their keys differ, so this gives a module that is such a file its image too.
void add_image_of_fatbin(fleet::FleetModule& module);

}  // namespace anysm::cli
