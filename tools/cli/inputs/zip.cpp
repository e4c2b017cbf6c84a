// Reads zip archives in memory, with minizip.
#include <minizip/unzip.h>

#include <algorithm>
#include <cstring>

#include "cli/inputs/archive.hpp"

namespace anysm::cli {
namespace {

class ZipReader {
 public:
  ZipReader(std::string_view archive, const std::string& name) : archive_(archive), name_(name) {
    zlib_filefunc64_def calls{};
    calls.opaque = this;
    calls.zopen64_file = [](void* self, const void* /*path*/, int /*mode*/) { return self; };
    calls.zread_file = [](void* self, void* /*stream*/, void* into, uLong size) {
      return static_cast<ZipReader*>(self)->read(into, size);
    };
    calls.ztell64_file = [](void* self, void* /*stream*/) -> ZPOS64_T {
      return static_cast<ZipReader*>(self)->at_;
    };
    calls.zseek64_file = [](void* self, void* /*stream*/, ZPOS64_T offset, int origin) {
      return static_cast<ZipReader*>(self)->seek(offset, origin);
    };
    calls.zclose_file = calls.zerror_file = [](void* /*self*/, void* /*stream*/) { return 0; };
    file_ = unzOpen2_64("archive", &calls);
    if (file_ == nullptr) throw damaged_archive(name);
  }
  ~ZipReader() { unzClose(file_); }
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;

  unzFile file() const { return file_; }
  int checked(int result) const {
    if (result < 0) throw damaged_archive(name_);
    return result;
  }

 private:
  uLong read(void* into, uLong size) {
    const size_t count = archive_.copy(static_cast<char*>(into), size, at_);
    at_ += count;
    return static_cast<uLong>(count);
  }
  long seek(uint64_t offset, int origin) {
    if (origin != ZLIB_FILEFUNC_SEEK_SET)
      offset += origin == ZLIB_FILEFUNC_SEEK_CUR ? at_ : archive_.size();
    if (offset > archive_.size()) return -1;
    at_ = offset;
    return 0;
  }

  std::string_view archive_;
  const std::string& name_;
  size_t at_ = 0;
  unzFile file_ = nullptr;
};

}  // namespace

std::vector<ZipMember> members_of_zip(std::string_view archive, const std::string& name) {
  const ZipReader zip(archive, name);
  std::vector<ZipMember> members;
  std::string path(1 << 16, '\0');
  for (int found = unzGoToFirstFile(zip.file()); found != UNZ_END_OF_LIST_OF_FILE;
       found = unzGoToNextFile(zip.file())) {
    zip.checked(found);
    unz_file_info64 info{};
    unz64_file_pos position{};
    zip.checked(unzGetCurrentFileInfo64(zip.file(), &info, path.data(), UINT16_MAX, nullptr, 0,
                                        nullptr, 0));
    zip.checked(unzGetFilePos64(zip.file(), &position));
    members.push_back({path.substr(0, info.size_filename), info.uncompressed_size,
                       static_cast<uint64_t>(position.pos_in_zip_directory), position.num_of_file});
    // With exactly 65,535 members, minizip goes on until it fails.
    unz_global_info64 all{};
    zip.checked(unzGetGlobalInfo64(zip.file(), &all));
    if (members.size() == all.number_entry) break;
  }
  return members;
}

void unpack_from_zip(std::string_view archive, const std::string& name, const ZipMember& member,
                     const std::function<bool(std::string_view)>& take) {
  constexpr size_t kPieceSize = 1 << 20;
  const ZipReader zip(archive, name);
  unz64_file_pos position{};
  position.pos_in_zip_directory = member.place;
  position.num_of_file = member.number;
  zip.checked(unzGoToFilePos64(zip.file(), &position));
  if (unzOpenCurrentFile(zip.file()) != UNZ_OK) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      "'" + name + "' is damaged, or is packed with another method than deflate",
                      "unpack it, and name the folder");
  }
  uint64_t total = 0;
  for (std::string piece(kTellingBytes, '\0');;
       piece.resize(std::min<uint64_t>(kPieceSize - 1, member.size) + 1)) {
    const int count = zip.checked(unzReadCurrentFile(zip.file(), piece.data(), piece.size()));
    if (count == 0) break;
    if (!take({piece.data(), static_cast<size_t>(count)})) return;
    total += count;
  }
  if (total != member.size) throw damaged_archive(name);
  zip.checked(unzCloseCurrentFile(zip.file()));  // which compares the checksum
}

}  // namespace anysm::cli
