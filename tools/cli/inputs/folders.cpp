#include "cli/inputs/folders.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::cli {

FolderContents files_under(const std::string& folder,
                           const std::function<bool(const std::string&)>& enters) {
  struct Place {
    std::string path;
    std::string real;
  };
  FolderContents found;
  std::set<std::string> seen;
  // Links go to the back, so they are followed when all else has been seen.
  std::deque<Place> places{{folder, base::real_path(folder)}};
  while (!places.empty()) {
    const Place place = std::move(places.front());
    places.pop_front();
    if (!seen.insert(place.real).second) continue;
    const std::optional<base::FileInfo> info = base::file_info(place.path);
    if (info && info->is_file) found.files.push_back(place.path);
    if (!info || !info->is_folder || (enters && place.path != folder && !enters(place.path)))
      continue;
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(place.path, failure), end;
         !failure && entry != end; entry.increment(failure)) {
      const std::string name = entry->path().filename().string();
      const std::string path = base::join_path(place.path, name);
      if (std::error_code unknown; entry->is_symlink(unknown)) {
        places.push_back({path, base::real_path(path)});
      } else {
        places.push_front({path, base::join_path(place.real, name)});
      }
    }
    if (!failure) continue;
    found.unreadable.emplace_back(
        place.path, base::Error(ANYSM_ERROR_IO,
                                base::format("cannot read '{}': {}", place.path, failure.message()),
                                "check its permissions"));
  }
  std::ranges::sort(found.files);
  return found;
}

}  // namespace anysm::cli
