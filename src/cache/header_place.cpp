#include "cache/header_place.hpp"

#include <algorithm>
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

}  // namespace

std::optional<HeaderPlace> place_for_header(const Folder& folder, uint64_t max_size,
                                            base::Digest key, base::Limit limit) {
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

  const std::string lock = path_in(root, Kind::lock, base::hash("precompiled headers").hex());
  wait_for_writer(place.path, lock, limit);
  if (const auto file = base::link_info(place.path);
      file && file->is_file && base::is_private(*file)) {
    if (file->size == 0 && base::age(*file) < kGivenUpFor) return std::nullopt;
    if (file->size != 0) {
      base::touch(place.path);
      return place;
    }
  }
  base::remove_file(place.path);
  Removed ignored;
  const uint64_t used = evict_headers(root, share, ignored) + counted_space(root);
  place.lock = lock;
  place.most_bytes = std::min(share, cap - std::min(used, cap));
  if (place.most_bytes < kLeastRoom) return std::nullopt;
  return place;
}

}  // namespace anysm::cache
