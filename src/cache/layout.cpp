#include "cache/layout.hpp"

#include <array>

#include "base/os/store_files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::cache {
namespace {

constexpr std::string_view kWorkFolder = "anysm-work";
constexpr std::string_view kHeaderFolder = "anysm-headers";
constexpr std::array<std::string_view, 5> kKindSuffixes{
    ".anysm-entry", ".anysm-last", ".anysm-lock", ".anysm-draft", ".anysm-header"};

bool is_hex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

void add_own_files(const std::string& folder, const std::string& inner, std::vector<OwnFile>& out) {
  for (const std::string& name : base::list_folder(inner)) {
    const std::string hex = name.substr(0, name.find('.'));
    if (!is_hex(hex, 32)) continue;
    const std::string path = base::join_path(inner, name);
    for (const Kind kind : {Kind::entry, Kind::last_key, Kind::lock, Kind::draft, Kind::header}) {
      if (path != path_in(folder, kind, hex)) continue;
      const auto info = base::link_info(path);
      if (info && info->is_file) out.push_back({kind, hex, path, *info});
      break;
    }
  }
}

}  // namespace

std::string relative_path(Kind kind, const std::string& hex) {
  const bool sharded = kind == Kind::entry || kind == Kind::last_key;
  std::string path =
      sharded ? hex.substr(0, 2) : std::string(kind == Kind::header ? kHeaderFolder : kWorkFolder);
  return path.append(1, '/').append(hex).append(kKindSuffixes[static_cast<size_t>(kind)]);
}

std::string path_in(const std::string& folder, Kind kind, const std::string& hex) {
  return folder + '/' + relative_path(kind, hex);
}

std::string work_folder(const std::string& folder) { return base::join_path(folder, kWorkFolder); }

std::string tally_path(const std::string& folder) { return work_folder(folder) + "/usage"; }

std::vector<std::string> shard_folders(const std::string& folder) {
  std::vector<std::string> shards;
  for (const std::string& name : base::list_folder(folder)) {
    if (is_hex(name, 2)) shards.push_back(base::join_path(folder, name));
  }
  return shards;
}

std::vector<OwnFile> stored_files(const std::string& folder) {
  std::vector<OwnFile> files;
  for (const std::string& shard : shard_folders(folder)) add_own_files(folder, shard, files);
  return files;
}

std::vector<OwnFile> header_files(const std::string& folder) {
  std::vector<OwnFile> files;
  add_own_files(folder, base::join_path(folder, kHeaderFolder), files);
  return files;
}

std::vector<OwnFile> work_files(const std::string& folder) {
  std::vector<OwnFile> files;
  add_own_files(folder, work_folder(folder), files);
  return files;
}

}  // namespace anysm::cache
