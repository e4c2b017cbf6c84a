#include "base/os/spool_file.hpp"

#include <cerrno>

#include "base/error.hpp"
#include "base/os/file_calls.hpp"
#include "base/os/system.hpp"

namespace anysm::base {
namespace {

Error spool_error(int cause) {
  return {ANYSM_ERROR_IO, "cannot write a temporary file: " + error_text(cause),
          "set TMPDIR, or TMP on Windows, to a writable folder with enough room"};
}

}  // namespace

SpoolFile::SpoolFile() : file_(open_unnamed_file()) {
  if (!file_) throw spool_error(errno);
}

void SpoolFile::append(std::string_view bytes) {
  if (!file_size_allowed(size_ += bytes.size())) throw spool_error(EFBIG);
  if (!file_.write_all(bytes)) throw spool_error(errno);
}

std::shared_ptr<const MappedFile> SpoolFile::map() const {
  return std::make_shared<MappedFile>(file_, "a temporary file");
}

}  // namespace anysm::base
