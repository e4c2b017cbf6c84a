#include "cache/eviction.hpp"

#include <algorithm>

#include "base/os/file_lock.hpp"
#include "base/os/store_files.hpp"
#include "base/os/system.hpp"

namespace anysm::cache {
namespace {

constexpr uint64_t kBlock = 4096;
constexpr std::chrono::minutes kLeftoverAge{10};
constexpr std::chrono::seconds kEvictorPatience{2};

void sort_by_last_use(std::vector<OwnFile>& files) {
  std::stable_sort(files.begin(), files.end(), [](const OwnFile& a, const OwnFile& b) {
    return a.info.modified_ns < b.info.modified_ns;
  });
}

// Nothing goes unless there is more than `max_size`. The newest entry goes only if it is itself
// more.
Removed evict(const std::string& folder, uint64_t max_size, uint64_t goal) {
  const std::string tally = tally_path(folder);
  const uint64_t counted_before = base::read_tally(tally);
  std::vector<OwnFile> files = stored_files(folder);
  uint64_t used = 0;
  for (const OwnFile& file : files) used += space_for(file.info.size);
  Removed removed;
  evict_headers(folder, max_size - std::min(used, max_size), removed);
  if (used > max_size) {
    sort_by_last_use(files);
    const auto newest = std::find_if(files.rbegin(), files.rend(),
                                     [](const OwnFile& file) { return file.kind == Kind::entry; });
    if (newest != files.rend()) std::rotate(files.rbegin(), newest, newest + 1);
    for (const OwnFile& file : files) {
      if (used <= (&file == &files.back() ? max_size : goal)) break;
      if (removed.remove(file)) used -= space_for(file.info.size);
    }
  }
  // What others wrote meanwhile may be counted twice, which only brings the next reading forward.
  const uint64_t added = std::max(base::read_tally(tally), counted_before) - counted_before;
  base::set_tally(tally, used / kBlock + added);
  return removed;
}

}  // namespace

uint64_t space_for(uint64_t size) { return (size + kBlock - 1) / kBlock * kBlock; }

bool Removed::remove(const OwnFile& file) {
  if (const std::error_code error = base::remove_file(file.path)) {
    if (error.value() == ENOENT || base::is_stale(error.value()))
      return true;  // another was quicker
    stuck = file.path;
    return false;
  }
  entries += file.kind == Kind::entry ? 1 : 0;
  leftovers += file.kind == Kind::lock || file.kind == Kind::draft ? 1 : 0;
  space += space_for(file.info.size);
  return true;
}

void account_for(const std::string& folder, uint64_t size, uint64_t max_size) {
  const uint64_t limit = max_size == 0 ? UINT64_MAX : max_size;
  const uint64_t blocks = space_for(size) / kBlock;
  const std::optional<uint64_t> count = base::add_to_tally(tally_path(folder), blocks);
  const bool lost = !count || *count == blocks;
  if (!lost && *count * kBlock <= limit) {
    Removed ignored;
    evict_headers(folder, limit - *count * kBlock, ignored);
    return;
  }
  // Writers that get here together read the folder once, and none outruns the eviction.
  const auto lock = base::FileLock::acquire(path_in(folder, Kind::lock, base::Digest().hex()),
                                            kEvictorPatience, {});
  if (!lost && counted_space(folder) <= limit) return;
  sweep(folder, Sweep::old_drafts);
  evict(folder, limit, limit / 10 * 9);
}

Removed evict_to(const std::string& folder, uint64_t max_size) {
  return evict(folder, max_size, max_size);
}

uint64_t evict_headers(const std::string& folder, uint64_t room, Removed& removed) {
  std::vector<OwnFile> files = header_files(folder);
  sort_by_last_use(files);
  uint64_t used = 0;
  for (const OwnFile& file : files) used += space_for(file.info.size);
  for (const OwnFile& file : files) {
    if (used > room && removed.remove(file)) used -= space_for(file.info.size);
  }
  return used;
}

uint64_t counted_space(const std::string& folder) {
  return base::read_tally(tally_path(folder)) * kBlock;
}

Removed sweep(const std::string& folder, Sweep which) {
  Removed removed;
  for (const OwnFile& file : work_files(folder)) {
    if (base::age(file.info) > kLeftoverAge ||
        (file.kind == Kind::draft && which == Sweep::all_drafts)) {
      removed.remove(file);
    } else if (file.kind == Kind::lock && base::FileLock::remove_if_abandoned(file.path)) {
      ++removed.leftovers;
    }
  }
  return removed;
}

}  // namespace anysm::cache
