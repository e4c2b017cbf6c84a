#include "cli/inputs/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/os/platform.hpp"
#include "base/os/shared_library.hpp"
#include "base/os/store_files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::cli {
namespace {

// clang-format off
#define ANYSM_ARCHIVE_FUNCTIONS(X)                                                       \
  X(read_new) X(read_free) X(read_support_format_ar) X(read_support_format_zip_seekable) \
  X(read_open_memory) X(read_next_header) X(read_data) X(error_string) X(entry_pathname) \
  X(entry_size)
// clang-format on

struct Libarchive {
#define ANYSM_DECLARE(name) \
  decltype(archive_##name)* name = nullptr;  // NOLINT(*-macro-parentheses)
  ANYSM_ARCHIVE_FUNCTIONS(ANYSM_DECLARE)
#undef ANYSM_DECLARE
};

Libarchive open_libarchive() {
  std::string why_not;
  const auto library =
      base::SharedLibrary::open(base::on_windows() ? "archive.dll" : "libarchive.so.13", why_not);
  Libarchive table;
#define ANYSM_BIND(name) &&library->bind(table.name, "archive_" #name)
  if (library ANYSM_ARCHIVE_FUNCTIONS(ANYSM_BIND)) return table;
#undef ANYSM_BIND
  throw base::Error(ANYSM_ERROR_IO, "reading an archive or a wheel needs libarchive: " + why_not,
                    "install libarchive, or unpack it and name the files in it");
}

class ArchiveReader {
 public:
  ArchiveReader(std::string_view bytes, const std::string& name) : name_(name) {
    if (!archive_) throw std::bad_alloc();
    calls_.read_support_format_ar(archive_.get());
    calls_.read_support_format_zip_seekable(archive_.get());
    checked(calls_.read_open_memory(archive_.get(), bytes.data(), bytes.size()));
  }

  /// Goes to the next member; false at the end.
  bool next() { return checked(calls_.read_next_header(archive_.get(), &entry_)) != ARCHIVE_EOF; }
  std::string member_name() const {
    const char* name = calls_.entry_pathname(entry_);
    return name != nullptr ? name : "?";
  }
  uint64_t member_size() const { return static_cast<uint64_t>(calls_.entry_size(entry_)); }
  /// Up to `size` more bytes of the member; none at its end.
  std::string_view read(size_t size) {
    buffer_.resize(size);
    const auto count = calls_.read_data(archive_.get(), buffer_.data(), size);
    return {buffer_.data(), static_cast<size_t>(checked(count < 0 ? ARCHIVE_FATAL : count))};
  }

 private:
  int64_t checked(int64_t result) const {
    if (result >= ARCHIVE_WARN) return result;
    const char* cause = calls_.error_string(archive_.get());
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      base::format("'{}' is cut off or damaged: {}", name_,
                                   cause != nullptr ? cause : "it ends too soon"),
                      "copy or build it again");
  }

  const std::string& name_;
  Libarchive calls_ = open_libarchive();
  std::unique_ptr<archive, decltype(calls_.read_free)> archive_{calls_.read_new(),
                                                                calls_.read_free};
  archive_entry* entry_ = nullptr;
  std::string buffer_;
};

}  // namespace

UnpackedArchive::UnpackedArchive(std::string_view archive, const std::string& name,
                                 const std::function<bool(std::string_view start)>& is_wanted) {
  constexpr size_t kStartSize = 64;
  constexpr size_t kChunkSize = 1 << 20;
  const std::string path = base::join_path(folder_.path(), "members");
  std::ofstream out(std::filesystem::path(path), std::ios::binary);
  std::vector<uint64_t> ends;
  uint64_t total = 0;
  for (ArchiveReader reader(archive, name); reader.next() && out;) {
    std::string_view chunk = reader.read(kStartSize);
    if (!is_wanted(chunk)) continue;
    members_.push_back({reader.member_name(), {}});
    const bool claims_too_much = reader.member_size() > kMostUnpackedBytes - total;
    for (; !chunk.empty() && out; chunk = reader.read(kChunkSize)) {
      if ((total += chunk.size()) > kMostUnpackedBytes || claims_too_much) {
        throw base::Error(ANYSM_ERROR_LIMIT, base::format("'{}' unpacks to more than 16 GiB", name),
                          "unpack it, and name the files in it");
      }
      out << chunk;
    }
    ends.push_back(total);
  }
  out.close();
  if (!out) {
    throw base::Error(ANYSM_ERROR_IO,
                      base::format("cannot unpack '{}' into {}", name, folder_.path()),
                      "set TMPDIR to a folder with more room");
  }
  file_ = std::make_unique<base::MappedFile>(path);
  base::remove_file(path);  // where the system allows, so that a kill leaves nothing large behind
  for (size_t i = 0; i < members_.size(); ++i) {
    const uint64_t start = i == 0 ? 0 : ends[i - 1];
    members_[i].bytes = file_->bytes().substr(start, ends[i] - start);
  }
}

}  // namespace anysm::cli
