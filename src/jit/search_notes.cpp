#include "jit/search_notes.hpp"

#include <algorithm>

namespace anysm::jit {
namespace {

base::Digest note_name(const BuiltWith& with, const arch::Target& target, base::Digest search) {
  base::BinaryWriter name;
  name.digest(search);
  name.digest(with.search);
  for (const ToolFile& tool : with.used) name.bytes(tool.id);
  name.strings(with.offered);
  for (const auto& item : with.header_folders) name.strings(item.second);
  name.number(static_cast<uint64_t>(target.sm.number));
  name.number(static_cast<uint64_t>(target.driver.value_or(arch::Cuda{}).major));
  return base::hash(name.take());
}

}  // namespace

bool is_search_known(const BuiltWith& with, const arch::Target& target, Runtime& runtime) {
  const base::Digest search = cuda::search_fingerprint(runtime.settings.search);
  if (search == with.search) return true;
  const std::optional<std::string> note = runtime.cache.note(note_name(with, target, search));
  if (!note) return false;
  try {
    base::BinaryReader in(*note);
    const std::vector<ToolFile> copies = read_tool_files(in);
    return in.rest().empty() && std::all_of(copies.begin(), copies.end(), [](const ToolFile& file) {
             return file.is_unchanged();
           });
  } catch (const base::Error&) {
    return false;
  }
}

void note_search(const BuiltWith& with, const arch::Target& target, Runtime& runtime) {
  if (runtime.toolchains().failure) return;
  std::vector<ToolFile> copies;
  for (const cuda::Tool& tool : runtime.toolchains().tools) {
    for (ToolFile& file : files_of(tool, runtime)) {
      const auto is_its_tool = [&](const ToolFile& used) { return used.id == file.id; };
      if (std::any_of(with.used.begin(), with.used.end(), is_its_tool) &&
          std::find(with.used.begin(), with.used.end(), file) == with.used.end()) {
        copies.push_back(std::move(file));
      }
    }
  }
  base::BinaryWriter note;
  write_tool_files(note, copies);
  const base::Digest search = cuda::search_fingerprint(runtime.settings.search);
  runtime.cache.put_note(note_name(with, target, search), note.take());
}

}  // namespace anysm::jit
