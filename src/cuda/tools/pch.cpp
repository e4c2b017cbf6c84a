#include "cuda/tools/pch.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cuda/tool_text.hpp"

namespace anysm::cuda {
namespace {

constexpr size_t kMaxPchFolders = 4;  // CUB's header takes 170 MB
constexpr size_t kMaxPchFiles = 2;    // in one: sources that start differently each get their own
constexpr const char* kNoHeapWarning = "--diag-suppress=639";

}  // namespace

std::string take_pch_remarks(std::string& log) {
  std::string remarks;
  std::string kept;
  for (std::string_view rest = log; !rest.empty();) {
    const std::string_view line = take_line(rest);
    const bool is_remark = line.starts_with('"') && contains(line, " precompiled header file ");
    ((is_remark ? remarks : kept) += line) += '\n';
  }
  log = base::trim(kept);
  return remarks;
}

bool tells_of_use(std::string_view remarks) {
  return contains(remarks, "using precompiled header");
}

std::vector<std::string> PrecompiledHeaders::options_for(base::Digest key) {
  if (const auto known = find(key); known != entries_.end()) {
    if (known->is_given_up) return {};
    // Temporary folders get cleaned, and NVRTC crashes on a header that was cut short.
    const auto is_intact = [](const auto& file) {
      return base::file_info(file.first) == file.second;
    };
    if (std::all_of(known->files.begin(), known->files.end(), is_intact)) {
      std::rotate(known, known + 1, entries_.end());
    } else {
      forget(known);
    }
  }
  try {
    if (!folder_ || !base::is_folder(folder())) folder_.emplace();
    base::make_folders(folder_of(key));
  } catch (const base::Error&) {
    return {};
  }
  if (find(key) == entries_.end()) entries_.push_back({key});
  if (entries_.size() > kMaxPchFolders) forget(entries_.begin());
  return {"--pch", "--pch-dir=" + folder_of(key), "--pch-verbose=false", kNoHeapWarning};
}

bool PrecompiledHeaders::note_compile(base::Digest key, bool built, std::string& log) {
  const std::string remarks = take_pch_remarks(log);
  const bool used = tells_of_use(remarks);
  const auto entry = find(key);
  if (entry != entries_.end() && contains(remarks, "creating precompiled header")) {
    for (const std::string& name : base::list_folder(folder_of(key))) {
      const std::string path = base::join_path(folder_of(key), name);
      entry->files[path] = base::file_info(path);
    }
    if (entry->files.size() > kMaxPchFiles) forget(entry);
  } else if (built && !used) {
    give_up(key);  // it does not fit NVRTC's heap, or the source allows none
  }
  return used;
}

bool PrecompiledHeaders::is_to_blame(std::string_view log) {
  while (!log.empty()) {
    const std::string_view line = take_line(log);
    if (line.starts_with("Catastrophic error") || line.starts_with("Command-line error"))
      return true;
    if (!line.starts_with(' ') && contains(line, "error") && contains(line, "PCH")) return true;
  }
  return false;
}

void PrecompiledHeaders::give_up(base::Digest key) {
  if (const auto entry = find(key); entry != entries_.end()) forget(entry);
  entries_.push_back({key, true});
}

std::string PrecompiledHeaders::folder_of(base::Digest key) const {
  return base::join_path(folder(), key.hex());
}

std::vector<PrecompiledHeaders::Entry>::iterator PrecompiledHeaders::find(base::Digest key) {
  return std::find_if(entries_.begin(), entries_.end(),
                      [&](const Entry& entry) { return entry.key == key; });
}

void PrecompiledHeaders::forget(std::vector<Entry>::iterator entry) {
  std::error_code ignored;
  if (folder_) std::filesystem::remove_all(folder_of(entry->key), ignored);
  entries_.erase(entry);
}

}  // namespace anysm::cuda
