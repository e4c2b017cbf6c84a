#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "cache/bundle.hpp"
#include "cache/upkeep.hpp"
#include "cli/commands/cache_folder.hpp"
#include "cli/inputs/fleet.hpp"

namespace anysm::cli {
namespace {

// sm_90 takes sm_90a as well: both are for the same GPU. An entry for no SM serves them all.
cache::EntryFilter filter_for_sms(const std::string& list) {
  if (list.empty()) return {};
  return [rows = parse_sm_list(list)](const cache::Entry& entry) {
    const std::optional<arch::Sm> sm = arch::try_parse_sm(entry.target);
    return !sm || std::any_of(rows.begin(), rows.end(), [&](const FleetRow& row) {
      return arch::canonical_number(row.target.sm) == arch::canonical_number(*sm);
    });
  };
}

class CacheExport : public CacheCommand {
  void declare_own(Arguments& arguments) override {
    arguments.positional("FILE", file_, "The bundle to write");
    arguments.option("--arch", "LIST", sms_, "Only the entries for these SMs");
    arguments.describe("The same entries always give the same bytes.");
    arguments.example("anysm cache export kernels.bundle --arch '75;86'");
  }
  void run_on(const cache::Folder& folder, Output& output) override {
    const cache::EntryFilter filter = filter_for_sms(sms_);
    folder.check_trust();
    const cache::Exported exported = cache::export_bundle(folder.path(), filter);
    base::write_file(file_, exported.bundle);
    if (exported.unusable > 0) {
      output.log.warn(base::format("left out {} that cannot be used; see 'anysm cache verify'",
                                   count_entries(exported.unusable)));
    }
    if (exported.entries == 0) output.log.warn("the bundle is empty; see 'anysm cache list'");
    output.json.update({{"file", file_},
                        {"entries", exported.entries},
                        {"unusable", exported.unusable},
                        {"size", exported.bundle.size()}});
    output.line(base::format("wrote {} to {}, {}", count_entries(exported.entries), file_,
                             cache::format_size(exported.bundle.size())));
  }
  std::string file_;
  std::string sms_;
};

class CacheImport : public CacheCommand {
  void declare_own(Arguments& arguments) override {
    arguments.positional("FILE", file_, "A bundle from 'anysm cache export'");
    arguments.option("--arch", "LIST", sms_, "Only the entries for these SMs");
    arguments.flag("--share", share_, "Then let every user read the cache");
    arguments.describe("Entries are executable code: import only what you would install.");
    arguments.example("anysm cache import kernels.bundle --dir /opt/app/kernels --share");
  }
  void run_on(const cache::Folder& folder, Output& output) override {
    const cache::EntryFilter filter = filter_for_sms(sms_);
    const cache::Imported imported =
        cache::import_bundle(base::read_file(file_), file_, folder, options().max_size, filter);
    if (share_) cache::share(folder.path());
    output.json.update({{"entries", imported.added + imported.present},
                        {"added", imported.added},
                        {"present", imported.present}});
    output.line(base::format("added {} to {}; {} already there", count_entries(imported.added),
                             folder.path(), imported.present));
  }
  std::string file_;
  std::string sms_;
  bool share_ = false;
};

class CacheShare : public CacheCommand {
  void declare_own(Arguments& arguments) override {
    arguments.describe("Entries are private to their owner. Run this after adding more.");
    arguments.example("anysm cache share --dir /opt/app/kernels");
  }
  void run_on(const cache::Folder& folder, Output& output) override {
    const uint64_t entries = cache::share(folder.path());
    output.json["entries"] = entries;
    output.line(
        base::format("every user can read {} in {}", count_entries(entries), folder.path()));
  }
};

const Registration kCacheExport("cache export", "Write the entries to one bundle",
                                make_command<CacheExport>);
const Registration kCacheImport("cache import", "Add a bundle's entries",
                                make_command<CacheImport>);
const Registration kCacheShare("cache share", "Let every user read the entries",
                               make_command<CacheShare>);

}  // namespace
}  // namespace anysm::cli
