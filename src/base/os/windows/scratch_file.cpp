#include "base/os/scratch_file.hpp"

#include "base/path.hpp"

namespace anysm::base {

ScratchFile::ScratchFile(std::string_view content)
    : folder_(std::make_unique<TempFolder>()), path_(join_path(folder_->path(), "scratch")) {
  write_file(path_, content);
}

bool ScratchFile::hold() { return false; }

bool ScratchFile::release(std::string_view /*content*/) { return false; }

}  // namespace anysm::base
