#include "cli/inputs/environment.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/elf.hpp"
#include "base/os/files.hpp"
#include "base/os/threads.hpp"
#include "base/path.hpp"
#include "base/python_distribution.hpp"
#include "cli/inputs/installed.hpp"

namespace anysm::cli {
namespace {

class EnvironmentReader {
 public:
  explicit EnvironmentReader(std::vector<Installed> installed)
      : installed_(std::move(installed)), needs_(installed_.size()) {
    for (size_t at = 0; at < installed_.size(); ++at) {
      by_name_[{installed_[at].is_from_conda,
                base::normal_distribution_name(installed_[at].name)}] = at;
      for (const std::string& file : installed_[at].files) add_file(file, at);
    }
  }

  std::vector<fleet::Distribution> read(BuiltFileReader& reader,
                                        std::vector<fleet::FleetModule>& modules) {
    std::vector<std::vector<fleet::FleetModule>> found(files_.size());
    base::share_out(files_.size(), reader.threads(),
                    [&](size_t at) { found[at] = reader.read_installed(files_[at].first); });
    std::vector<fleet::Distribution> all;
    all.reserve(installed_.size());
    for (const Installed& item : installed_) all.push_back({item.name, item.version});
    for (size_t at = 0; at < files_.size(); ++at) {
      for (fleet::FleetModule& module : found[at]) {
        if (module.built_file && !module.built_file->has_kernels()) continue;
        if (module.built_file) add_linked_needs(*module.built_file, files_[at].second);
        all[files_[at].second].files.push_back(modules.size());
        modules.push_back(std::move(module));
      }
    }
    for (size_t at = 0; at < all.size(); ++at) {
      std::set<std::pair<size_t, std::string>> followed;
      add_required(at, "", followed, needs_[at]);
      // The first file that fails speaks for the distribution, so its own and largest comes first.
      std::ranges::stable_sort(all[at].files, {}, [&](size_t file) {
        const auto& built = modules[file].built_file;
        return std::pair(built && built->is_nvidias(), SIZE_MAX - modules[file].part_count());
      });
      all[at].needs.assign(needs_[at].begin(), needs_[at].end());
    }
    return all;
  }

 private:
  // A file belongs to the first that lists it. So what conda installed for Python needs that.
  void add_file(const std::string& path, size_t distribution) {
    if (!base::is_file(path)) return;
    const auto [known, is_new] = owners_.try_emplace(base::real_path(path), distribution);
    if (is_new) files_.emplace_back(known->first, distribution);
    needs_[distribution].insert(known->second);
    providers_[base::file_name(path)].insert(known->second);
  }

  // Extensions often link PyTorch without requiring it. Of a library that several bring along, each
  // is taken to use its own.
  void add_linked_needs(const fleet::BuiltFile& file, size_t distribution) {
    for (const std::string_view code : file.contents().host_code) {
      try {
        for (const std::string_view library : base::Elf(code).needed_libraries()) {
          const auto providers = providers_.find(std::string(library));
          if (providers != providers_.end() && providers->second.size() == 1)
            needs_[distribution].insert(*providers->second.begin());
        }
      } catch (const base::Error&) {
        continue;  // its GPU code could be read, and is judged
      }
    }
    file.release_pages();
  }

  // Markers other than extras are not evaluated: what they rule out is seldom installed.
  void add_required(size_t distribution, const std::string& extra,
                    std::set<std::pair<size_t, std::string>>& followed, std::set<size_t>& needs) {
    if (!followed.emplace(distribution, extra).second) return;
    const Installed& item = installed_[distribution];
    for (const Requirement& requirement : item.requirements) {
      const auto found = by_name_.find({item.is_from_conda, requirement.name});
      if (requirement.for_extra != extra || found == by_name_.end()) continue;
      needs.insert(found->second);
      for (const std::string& more : requirement.extras)
        add_required(found->second, more, followed, needs);
    }
  }

  std::vector<Installed> installed_;
  std::vector<std::set<size_t>> needs_;
  std::map<std::pair<bool, std::string>, size_t> by_name_;  // conda's names are apart from pip's
  std::vector<std::pair<std::string, size_t>> files_;       // each with its distribution
  std::map<std::string, size_t> owners_;                    // by real path
  std::map<std::string, std::set<size_t>> providers_;       // by file name
};

}  // namespace

std::vector<fleet::Distribution> read_environment(const std::string& python,
                                                  BuiltFileReader& reader,
                                                  std::vector<fleet::FleetModule>& modules) {
  return EnvironmentReader(list_installed(python)).read(reader, modules);
}

}  // namespace anysm::cli
