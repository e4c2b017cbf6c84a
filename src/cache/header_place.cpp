#include "cache/header_place.hpp"

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/os/store_files.hpp"
#include "base/path.hpp"
#include "cache/eviction.hpp"

namespace anysm::cache {
namespace {

constexpr uint64_t kLargestHeader = uint64_t{1} << 30;
constexpr uint64_t kLeastRoom = uint64_t{256} << 20;  // CUB's takes 180 MB
constexpr std::chrono::seconds kUsualWriting{4};
constexpr std::chrono::hours kGivenUpFor{24};

bool is_private_folder(const std::string& path) {
  const auto info = base::file_info(path);
  return info && info->is_folder && base::is_private(*info);
}

// Its writer has a head start on any compile that could begin now, unless the machine is so busy
// that it has taken long already.
void wait_for_writer(const std::string& path, const std::string& lock, base::Limit limit) {
  while (!limit.is_cancelled() && !base::is_file(path) && base::is_locked(lock)) {
    const base::StoredFile label = base::read_stored(lock, path.size());
    if (label.bytes != path || std::chrono::abs(base::age(label.info)) >= kUsualWriting) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// A sweep over a define, or edits to a header, would each write a header that is never used. This
// note exists while a start's last header is unused, and has the keys that were asked for since.
class UnusedHeaderNote {
 public:
  UnusedHeaderNote(const Folder& folder, base::Digest start)
      : folder_(folder), hex_(base::hash("unused header " + start.hex()).hex()) {}

  void note_use() const { base::remove_file(path_in(folder_.path(), Kind::last_key, hex_)); }

  /// Whether to write the header with this key.
  bool note_miss(base::Digest key) const {
    constexpr size_t kLongestNote = 64 * 32;
    const std::optional<std::string> asked = folder_.read(Kind::last_key, hex_);
    if (asked && asked->find(key.hex()) != std::string::npos) return true;
    note_use();  // renaming over a file is slow
    folder_.write(Kind::last_key, hex_, (key.hex() + asked.value_or("")).substr(0, kLongestNote));
    return !asked;
  }

 private:
  const Folder& folder_;
  std::string hex_;
};

uint64_t free_space(const std::string& folder) {
  std::error_code unknown;
  return std::filesystem::space(folder, unknown).available;
}

}  // namespace

std::string header_lock_path(const std::string& folder) {
  return path_in(folder, Kind::lock, base::hash("precompiled headers").hex());
}

std::optional<HeaderPlace> place_for_header(const Folder& folder, uint64_t max_size,
                                            base::Digest start, base::Digest key,
                                            base::Limit limit) {
  const std::string& root = folder.path();
  HeaderPlace place{path_in(root, Kind::header, key.hex()),
                    path_in(root, Kind::draft, base::unique_name())};
  const uint64_t cap = max_size == 0 ? UINT64_MAX : max_size;
  const uint64_t share = std::min(cap / 4, kLargestHeader);
  if (share < kLeastRoom) return std::nullopt;
  folder.prepare();
  if (!is_private_folder(root) || !is_private_folder(work_folder(root))) return std::nullopt;
  base::make_folders(base::parent_path(place.path), 0700);
  if (!is_private_folder(base::parent_path(place.path))) return std::nullopt;

  const std::string lock = header_lock_path(root);
  const UnusedHeaderNote note(folder, start);
  wait_for_writer(place.path, lock, limit);
  if (const auto file = base::link_info(place.path);
      file && file->is_file && base::is_private(*file)) {
    if (file->size == 0 && base::age(*file) < kGivenUpFor) return std::nullopt;
    if (file->size != 0) {
      base::touch(place.path);
      note.note_use();
      return place;
    }
  }
  base::remove_file(place.path);
  Removed ignored;
  const uint64_t used = evict_headers(root, share, ignored) + counted_space(root);
  place.lock = lock;
  place.most_bytes = std::min({share, cap - std::min(used, cap), free_space(root) / 4});
  if (place.most_bytes < kLeastRoom || !note.note_miss(key)) return std::nullopt;
  return place;
}

}  // namespace anysm::cache
