#include "cli/inputs/built_files.hpp"

#include <algorithm>
#include <map>

#include "base/compress.hpp"
#include "base/os/files.hpp"
#include "base/os/spool_file.hpp"
#include "base/os/threads.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cli/inputs/archive.hpp"
#include "cli/inputs/folders.hpp"
#include "cuda/binary/host_code.hpp"

namespace anysm::cli {

struct BuiltFileReader::Source {
  std::string label;
  std::string name;  // its path, on disk or in its container
  std::string_view bytes{};
  std::shared_ptr<const base::MappedFile> mapping{};
  int depth = 0;
  /// Of all that is in one file on disk.
  std::shared_ptr<std::atomic<uint64_t>> unpacked = std::make_shared<std::atomic<uint64_t>>();

  Source member(const std::string& path, std::string_view content,
                std::shared_ptr<const base::MappedFile> holder) const {
    return {label + ':' + path, path, content, std::move(holder), depth + 1, unpacked};
  }
  void count_unpacked(uint64_t size) const {
    if (size <= kMostUnpackedBytes && (*unpacked += size) <= kMostUnpackedBytes) return;
    throw base::Error(ANYSM_ERROR_LIMIT, base::format("'{}' unpacks to more than 16 GiB", label),
                      "unpack it, and name the folder");
  }
};

struct BuiltFileReader::Found {
  std::vector<fleet::FleetModule> modules{};
  std::vector<Source> loose{};  // cubins and fatbins
};

namespace {

// CUDA has no 32-bit hosts, so such a file has no GPU code.
bool is_64_bit_host_code(std::string_view start) {
  return (cuda::is_host_code(start) && start.substr(4, 2) == "\2\1") ||
         cuda::is_windows_code(start);
}

bool is_loose_code(std::string_view start) {
  const cuda::BinaryKind kind = cuda::sniff(start);
  return kind == cuda::BinaryKind::cubin || kind == cuda::BinaryKind::fatbin;
}

bool is_module(std::string_view name, std::string_view start) {
  return spec::is_package(start) || base::extension(name) == ".anysm" ||
         base::extension(name) == ".ptx";
}

// Models and data come as zip files too, and are not opened.
bool is_container_of_code(std::string_view name, std::string_view start) {
  const std::string extension = base::extension(name);
  return extension == ".whl" || extension == ".conda" || extension == ".zip" ||
         extension == ".egg" || name.ends_with(".tar.zst") ||
         container_of(start) == Container::ar || container_of(start) == Container::tar;
}

bool may_hold_code(std::string_view name, std::string_view start) {
  return is_64_bit_host_code(start) || is_loose_code(start) || is_module(name, start) ||
         (is_container_of_code(name, start) && container_of(start) != Container::none);
}

bool is_installed_code(std::string_view /*name*/, std::string_view start) {
  return is_64_bit_host_code(start) || spec::is_package(start);
}

// A recording names its packages by their digests, which tell a reader nothing.
void label_if_recorded(const std::string& file, fleet::FleetModule& module) {
  constexpr size_t kShownOfDigest = 8;
  const size_t digits = file.find_first_not_of("0123456789abcdef");
  if (module.unreadable || digits < 2 * kShownOfDigest || digits != file.rfind(".anysm")) return;
  const spec::Summary& summary = module.packages[0]->summary();
  const bool has_one = summary.instantiations.size() == 1;
  module.label =
      base::format("{}{} ({})", summary.name, has_one ? ' ' + summary.instantiations[0] : "",
                   file.substr(0, kShownOfDigest));
}

}  // namespace

bool is_built_file(const std::string& path) {
  if (!base::is_file(path)) return false;
  try {
    const base::MappedFile file(path);
    const std::string_view bytes = file.bytes();
    if (cuda::sniff(bytes) == cuda::BinaryKind::fatbin)
      return cuda::find_fatbins(bytes, path).size() > 1;
    return cuda::is_host_code(bytes) || cuda::is_windows_code(bytes) ||
           container_of(bytes) != Container::none;
  } catch (const base::Error&) {
    return false;  // reading it as a module gives the error
  }
}

template <class Read>
BuiltFileReader::Found BuiltFileReader::read_each(size_t count, Read read) {
  std::vector<Found> each(count);
  base::share_out(count, threads_, [&](size_t index) { each[index] = read(index); });
  Found all;
  for (Found& found : each) {
    std::ranges::move(found.modules, std::back_inserter(all.modules));
    std::ranges::move(found.loose, std::back_inserter(all.loose));
  }
  return all;
}

BuiltFileReader::Found BuiltFileReader::read(const Source& source) {
  constexpr int kDeepestNesting = 4;
  const std::string file = base::file_name(source.name);
  try {
    if (source.depth > kDeepestNesting) {
      throw base::Error(ANYSM_ERROR_LIMIT,
                        base::format("'{}' is in more than {} archives", file, kDeepestNesting),
                        "unpack it, and name the folder");
    }
    switch (container_of(source.bytes)) {
      case Container::zip:
        return read_zip(source);
      case Container::zstd:
        return read_zstd(source);
      case Container::ar:
      case Container::tar:
        return read_archive(source, container_of(source.bytes) == Container::ar);
      case Container::thin_ar:
        throw base::Error(
            ANYSM_ERROR_BAD_INPUT,
            base::format("'{}' is a thin archive, which holds only names", source.label),
            "name its objects, which `ar t` lists");
      case Container::none:
        break;
    }
    if (is_loose_code(source.bytes)) return {.loose = {source}};
    if (!is_module(source.name, source.bytes)) return read_host_code(source, {source.bytes});
    const spec::Spec spec{.inputs = {{file, spec::InputKind::automatic, std::string(source.bytes)}},
                          .flags = spec::is_package(source.bytes) ? spec::BuildFlags{} : flags_};
    Found found{{fleet::open_fleet_module(source.label, spec, fleet::Lookup::both)}};
    label_if_recorded(file, found.modules[0]);
    return found;
  } catch (const base::Error& error) {
    return {{{source.label, {}, error}}};
  }
}

BuiltFileReader::Found BuiltFileReader::read_host_code(const Source& source,
                                                       const std::vector<std::string_view>& parts) {
  const auto release_pages = [&] {
    if (source.mapping) source.mapping->release_pages();
  };
  cuda::HostCode code(base::file_name(source.name), release_pages);
  for (const std::string_view part : parts) code.add(part);
  fleet::BuiltFile::Contents contents{.name = code.name(),
                                      .images = code.images(),
                                      .host_code = code.files(),
                                      .runtime_major = code.runtime_major(),
                                      .is_for_windows = cuda::is_windows_code(source.bytes),
                                      .flags = flags_};
  if (contents.images.empty()) {
    ++without_code_;
    return {};
  }
  if (source.mapping) contents.mappings = {source.mapping};
  return {{{.label = source.label,
            .built_file = std::make_shared<fleet::BuiltFile>(std::move(contents))}}};
}

BuiltFileReader::Found BuiltFileReader::read_zip(const Source& source) {
  const std::vector<ZipMember> members = members_of_zip(source.bytes, source.label);
  return read_each(members.size(), [&](size_t index) {
    const ZipMember& member = members[index];
    std::optional<base::SpoolFile> spool;
    unpack_from_zip(source.bytes, source.label, member, [&](std::string_view piece) {
      if (!spool) {
        if (!may_hold_code(member.name, piece)) return false;
        source.count_unpacked(member.size);
        spool.emplace();
      }
      spool->append(piece);
      if (source.mapping && piece.size() > kTellingBytes) source.mapping->release_pages();
      return true;
    });
    if (!spool) return Found();
    const std::shared_ptr<const base::MappedFile> mapping = spool->map();
    Source unpacked = source.member(member.name, mapping->bytes(), mapping);
    // The files of a conda package are in a tar archive, whose name says nothing new.
    if (member.name.ends_with(".tar.zst")) unpacked.label = source.label;
    return read(unpacked);
  });
}

BuiltFileReader::Found BuiltFileReader::read_zstd(const Source& source) {
  base::SpoolFile spool;
  try {
    base::decompress_stream(source.bytes, [&](std::string_view piece) {
      source.count_unpacked(piece.size());
      spool.append(piece);
      if (source.mapping) source.mapping->release_pages();
    });
  } catch (const base::Error& error) {
    throw error.code() == ANYSM_ERROR_BAD_INPUT ? damaged_archive(source.label) : error;
  }
  Source unpacked = source;
  unpacked.mapping = spool.map();
  unpacked.bytes = unpacked.mapping->bytes();
  return read_archive(unpacked, false);
}

BuiltFileReader::Found BuiltFileReader::read_archive(const Source& source, bool is_ar) {
  std::vector<ArchiveMember> members = is_ar ? members_of_ar(source.bytes, source.label)
                                             : members_of_tar(source.bytes, source.label);
  std::vector<std::string_view> objects;
  std::erase_if(members, [&](const ArchiveMember& member) {
    const bool is_object = is_ar && (is_64_bit_host_code(member.bytes) ||
                                     cuda::sniff(member.bytes) == cuda::BinaryKind::fatbin);
    if (is_object) objects.push_back(member.bytes);
    return is_object || !may_hold_code(member.name, member.bytes);
  });
  return read_each(members.size() + (is_ar ? 1 : 0), [&](size_t index) {
    if (index == members.size()) return read_host_code(source, objects);
    return read(source.member(members[index].name, members[index].bytes, source.mapping));
  });
}

BuiltFileReader::Found BuiltFileReader::read_path(const std::string& path,
                                                  bool (*is_wanted)(std::string_view,
                                                                    std::string_view)) {
  try {
    if (is_wanted != nullptr && !is_wanted(path, base::read_range(path, 0, kTellingBytes)))
      return {};
    const auto mapping = std::make_shared<const base::MappedFile>(path);
    return read({path, path, mapping->bytes(), mapping});
  } catch (const base::Error& error) {
    return {{{path, {}, error}}};
  }
}

std::vector<fleet::FleetModule> BuiltFileReader::finish(Found found) const {
  std::map<std::string, std::vector<const Source*>> by_folder;
  for (const Source& source : found.loose) {
    const size_t folder_size = source.label.size() - base::file_name(source.name).size();
    by_folder[source.label.substr(0, folder_size)].push_back(&source);
  }
  for (const auto& [folder, sources] : by_folder) {
    const std::string name = sources.size() == 1 ? base::file_name(sources[0]->name)
                                                 : '*' + base::extension(sources[0]->name);
    fleet::BuiltFile::Contents contents{.name = name, .flags = flags_};
    for (const Source* source : sources) {
      try {
        const std::string own = base::file_name(source->name);
        const bool is_cubin = cuda::sniff(source->bytes) == cuda::BinaryKind::cubin;
        for (const auto code :
             is_cubin ? std::vector{source->bytes} : cuda::find_fatbins(source->bytes, own))
          contents.images.emplace_back(own, code);
        if (source->mapping) contents.mappings.push_back(source->mapping);
      } catch (const base::Error& error) {
        found.modules.push_back({source->label, {}, error});
      }
    }
    std::erase_if(contents.images,
                  [](const cuda::Image& image) { return image.members().empty(); });
    if (contents.images.empty()) continue;
    found.modules.push_back(
        {.label = folder + name,
         .built_file = std::make_shared<fleet::BuiltFile>(std::move(contents))});
  }
  return std::move(found.modules);
}

std::vector<fleet::FleetModule> BuiltFileReader::read_file(const std::string& path) {
  return finish(read_path(path, nullptr));
}

std::vector<fleet::FleetModule> BuiltFileReader::read_installed(const std::string& path) {
  return finish(read_path(path, is_installed_code));
}

std::vector<fleet::FleetModule> BuiltFileReader::read_bytes(std::string_view bytes,
                                                            const std::string& name) {
  return finish(read({name, name, bytes}));
}

std::vector<fleet::FleetModule> BuiltFileReader::read_folder(const std::string& path) {
  const FolderContents contents = files_under(path);
  Found found = read_each(contents.files.size(), [&](size_t index) {
    return read_path(contents.files[index], may_hold_code);
  });
  for (const auto& [folder, error] : contents.unreadable)
    found.modules.push_back({folder, {}, error});
  return finish(std::move(found));
}

void add_image_of_fatbin(fleet::FleetModule& module) {
  if (module.packages.empty() || !base::is_file(module.label) ||
      cuda::sniff(base::read_range(module.label, 0, kTellingBytes)) != cuda::BinaryKind::fatbin) {
    return;
  }
  BuiltFileReader reader(1, module.packages[0]->summary().flags);
  for (const fleet::FleetModule& built : reader.read_file(module.label))
    module.built_file = built.built_file;
}

}  // namespace anysm::cli
