#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace anysm::cli {

struct FolderContents {
  std::vector<std::string> files;
  std::vector<std::pair<std::string, base::Error>> unreadable;  // folders
};

/// The files in a folder and in those below it that `enters` allows, sorted. It follows links, and
/// gives a file that has several names once, under the name that is no link if it is among them.
FolderContents files_under(const std::string& folder,
                           const std::function<bool(const std::string&)>& enters = {});

}  // namespace anysm::cli
