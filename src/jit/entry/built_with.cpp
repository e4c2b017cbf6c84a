#include "jit/entry/built_with.hpp"

#include <algorithm>

#include "spec/encoding.hpp"

namespace anysm::jit {

bool ToolFile::is_unchanged() const {
  const auto file = base::file_info(path);
  return file && file->size == size && static_cast<uint64_t>(file->modified_ns) == modified_ns &&
         file->inode == inode;
}

namespace {

std::vector<ToolFile> files_of(const cuda::Tool& tool, const Runtime& runtime) {
  const Installation& installation = runtime.installation(tool);
  std::vector<ToolFile> files;
  for (const auto& [path, file] : installation.files) {
    files.push_back({tool.kind, installation.id, path, file.size,
                     static_cast<uint64_t>(file.modified_ns), file.inode});
  }
  return files;
}

std::vector<ToolFile> read_tool_files(base::BinaryReader& in) {
  return in.list([&] {
    return ToolFile{spec::read_enum(in, cuda::ToolKind::ptxas),
                    in.string(),
                    in.string(),
                    in.number(),
                    in.number(),
                    in.number()};
  });
}

void write_tool_files(base::BinaryWriter& out, const std::vector<ToolFile>& files) {
  out.list(files, [&](const ToolFile& file) {
    out.number(static_cast<uint64_t>(file.kind));
    out.bytes(file.id);
    out.bytes(file.path);
    out.number(file.size);
    out.number(file.modified_ns);
    out.number(file.inode);
  });
}

}  // namespace

BuiltWith BuiltWith::of(const compile::BuildContext& context, const Runtime& runtime) {
  const compile::BuildRecord& record = context.record;
  BuiltWith made{.wanted_tool = record.wanted_tool,
                 .search = cuda::search_fingerprint(runtime.settings.search),
                 .format = kFormat,
                 .wanted_driver = record.wanted_driver,
                 .driver = context.target.driver.value_or(arch::Cuda{}),
                 .headers = record.headers,
                 .generation = kGeneration,
                 .toolkit_headers = record.toolkit_headers};
  for (const cuda::Tool& tool : record.used) {
    // Beside the tool itself, these are the headers that name its toolkit's version.
    const bool reads_headers = !record.toolkit_headers.empty() || !record.headers.empty();
    for (ToolFile& file : files_of(tool, runtime)) {
      if (file.path == tool.path || reads_headers) made.used.push_back(std::move(file));
    }
    const int major = tool.version.major;
    if (tool.kind == cuda::ToolKind::nvrtc &&
        (std::ranges::count(record.headers, major, &compile::HeaderUse::major) != 0 ||
         std::ranges::count(record.toolkit_headers, major, &compile::ToolkitUse::major) != 0)) {
      made.header_folders[tool.version.major] = cuda::toolkit_include_folders(tool);
    }
  }
  for (const cuda::Tool& tool : context.tools) {
    const bool serves = compile::may_serve(tool, context.target);
    if (serves) made.offered.push_back(tool.id);
    if (record.wanted_tool) made.installed.push_back({tool.kind, tool.version, serves});
  }
  std::sort(made.offered.begin(), made.offered.end());
  return made;
}

BuiltWith BuiltWith::read(base::BinaryReader& in) {
  const uint64_t reach = in.number();
  return {reach != 0, in.number() != 0, in.digest(), read_tool_files(in), in.strings(), reach == 2};
}

void BuiltWith::write(base::BinaryWriter& out) const {
  out.number(for_any_driver ? 2 : portable ? 1 : 0);
  out.number(wanted_tool ? 1 : 0);
  out.digest(search);
  write_tool_files(out, used);
  out.strings(offered);
}

void BuiltWith::make_portable() {
  portable = true;
  search = {};
  header_folders.clear();
  for (compile::ToolkitUse& use : toolkit_headers) use.headers.stamp = {};
  for (ToolFile& tool : used) tool = {tool.kind, tool.id};
}

void BuiltWith::read_lacks(base::BinaryReader& in) {
  format = kFormat;
  wanted_driver = in.number() != 0;
  driver = spec::read_release(in);
  installed = in.list([&] {
    return InstalledTool{spec::read_enum(in, cuda::ToolKind::ptxas), spec::read_release(in),
                         in.number() != 0};
  });
  headers = in.list([&] {
    return compile::HeaderUse{{in.string(), in.digest()}, spec::read_small(in)};
  });
  for (uint64_t left = in.number_up_to(headers.size()); left > 0; --left) {
    const int major = spec::read_small(in);
    header_folders[major] = in.strings();
  }
}

void BuiltWith::write_lacks(base::BinaryWriter& out) const {
  out.number(wanted_driver ? 1 : 0);
  spec::write_release(out, driver);
  out.list(installed, [&](const InstalledTool& tool) {
    out.number(static_cast<uint64_t>(tool.kind));
    spec::write_release(out, tool.version);
    out.number(tool.serves ? 1 : 0);
  });
  out.list(headers, [&](const compile::HeaderUse& use) {
    out.bytes(use.header.name);
    out.digest(use.header.content);
    out.number(static_cast<uint64_t>(use.major));
  });
  auto of_foreign_headers = header_folders;
  std::erase_if(of_foreign_headers, [&](const auto& item) {
    return std::ranges::count(headers, item.first, &compile::HeaderUse::major) == 0;
  });
  out.list(of_foreign_headers, [&](const auto& item) {
    out.number(static_cast<uint64_t>(item.first));
    out.strings(item.second);
  });
}

void BuiltWith::read_toolkit_headers(base::BinaryReader& in) {
  toolkit_headers = in.list([&] {
    compile::ToolkitUse use{{in.string(), in.number() != 0, in.digest(), in.digest()},
                            spec::read_small(in)};
    std::vector<std::string> folders = in.strings();
    if (!portable) header_folders[use.major] = std::move(folders);
    return use;
  });
}

void BuiltWith::write_toolkit_headers(base::BinaryWriter& out) const {
  out.list(toolkit_headers, [&](const compile::ToolkitUse& use) {
    out.bytes(use.headers.names);
    out.number(use.headers.lacks_any ? 1 : 0);
    out.digest(use.headers.content);
    out.digest(use.headers.stamp);
    out.number(static_cast<uint64_t>(use.major));
    const auto folders = header_folders.find(use.major);
    out.strings(folders != header_folders.end() ? folders->second : std::vector<std::string>());
  });
}

}  // namespace anysm::jit
