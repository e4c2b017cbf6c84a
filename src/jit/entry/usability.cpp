#include "jit/entry/usability.hpp"

#include <algorithm>
#include <tuple>

#include "base/path.hpp"
#include "jit/entry/keys.hpp"
#include "jit/entry/known_faults.hpp"

namespace anysm::jit {
namespace {

// What matters of an entry, be it a module or a binary.
struct EntryFacts {
  const BuiltWith& with;
  const compile::Compiler& compiler;
  arch::Cuda lowest_driver;
  bool needs_driver = false;  // to compile its PTX
  bool is_held_back = false;  // an older driver's ISA may be why it does not run as written
};

template <class Items, class Test>
bool has_any(const Items& items, Test test) {
  return std::any_of(items.begin(), items.end(), test);
}

const std::vector<cuda::Tool>& tools_here(const Asker& asker) {
  return asker.runtime.toolchains().tools;
}

bool is_still_installed(const BuiltWith& with) {
  return !has_any(with.used, [](const ToolFile& file) { return !file.is_unchanged(); });
}

// Spares a hit the search for compilers.
bool nothing_has_moved(const BuiltWith& with, const Asker& asker) {
  return !with.portable && with.search == cuda::search_fingerprint(asker.runtime.settings.search) &&
         is_still_installed(with);
}

bool is_new_tool(const cuda::Tool& tool, const BuiltWith& with, const Asker& asker) {
  return compile::may_serve(tool, asker.target) &&
         std::find(with.offered.begin(), with.offered.end(), tool.id) == with.offered.end();
}

// Whether a build here would use the tools that built the entry. A kind of tool that is not
// installed at all is no objection.
bool would_choose_same_tools(const BuiltWith& with, const Asker& asker) {
  return !has_any(with.used, [&](const ToolFile& used) {
    bool has_other = false;
    for (const cuda::Tool& tool : tools_here(asker)) {
      if (tool.kind != used.kind) continue;
      if (asker.runtime.installation(tool).id == used.id) return false;
      if (is_new_tool(tool, with, asker)) return true;
      has_other = true;
    }
    return has_other;
  });
}

bool has_better_tool(const BuiltWith& with, const Asker& asker) {
  return has_any(tools_here(asker), [&](const cuda::Tool& tool) {
    const bool serves = compile::may_serve(tool, asker.target);
    return !has_any(with.installed, [&](const InstalledTool& then) {
      return then.kind == tool.kind && then.version >= tool.version && (then.serves || !serves);
    });
  });
}

// Of the NVRTC that stands here for one of this major. Nothing if there is no NVRTC.
std::optional<std::vector<std::string>> header_folders(int major, const Asker& asker) {
  const cuda::Tool* chosen = nullptr;
  for (const cuda::Tool& tool : tools_here(asker)) {
    if (tool.kind != cuda::ToolKind::nvrtc) continue;
    if (chosen == nullptr || (chosen->version.major != major && tool.version.major == major)) {
      chosen = &tool;
    }
  }
  if (chosen == nullptr) return std::nullopt;
  return cuda::toolkit_include_folders(*chosen);
}

enum class Headers { same, appeared, changed };

Headers compare_headers(const BuiltWith& with, const Asker& asker, bool unmoved) {
  if (with.headers.empty()) return Headers::same;
  // A machine that the entry was warmed for need not have the same headers, only no other ones.
  const auto was_read = [](const compile::HeaderUse& use) { return use.header.exists(); };
  if (with.portable && !with.wanted_tool && asker.purpose != Purpose::warm &&
      !has_any(with.headers, was_read)) {
    return Headers::same;
  }
  // The folders themselves may be what a second choice lacked.
  auto folders =
      unmoved && !with.wanted_tool ? with.header_folders : decltype(with.header_folders){};
  Headers found = Headers::same;
  for (const auto& [then, major] : with.headers) {
    if (!folders.contains(major)) {
      auto here = header_folders(major, asker);
      if (!here) return Headers::same;
      folders[major] = std::move(*here);
    }
    const spec::HeaderRecord now = spec::look_up_header(then.name, folders[major]);
    if (now == then || (with.portable && !now.exists())) continue;
    if (then.exists() || !with.portable) return Headers::changed;
    found = Headers::appeared;
  }
  return found;
}

// A warmed entry was built with its own machine's headers, as with its compiler, and serves all the
// same.
bool has_same_toolkit_headers(const BuiltWith& with, const Asker& asker, bool unmoved) {
  if (with.portable && asker.purpose != Purpose::warm) return true;
  return !has_any(with.toolkit_headers, [&](const compile::ToolkitUse& use) {
    // A header that was missing may have come in a folder of its own.
    const auto known = with.header_folders.find(use.major);
    const auto nvrtc = std::ranges::find_if(with.used, [](const ToolFile& file) {
      return base::file_name(file.path).find("nvrtc") != std::string::npos;
    });
    std::optional<std::vector<std::string>> folders;
    if (!unmoved || known == with.header_folders.end() || with.header_folders.size() > 1 ||
        nvrtc == with.used.end()) {
      folders = header_folders(use.major, asker);
    } else if (use.headers.lacks_any) {
      folders = cuda::toolkit_include_folders(cuda::Tool{
          .kind = cuda::ToolKind::nvrtc, .path = nvrtc->path, .version = {use.major, 0}});
    } else {
      folders = known->second;
    }
    return folders && !use.headers.is_unchanged(*folders);
  });
}

// The driver does not count for a warmed entry, which is there to spare the driver that work.
bool can_build_again(const EntryFacts& entry, const Asker& asker) {
  const bool has_source = asker.package.summary().has_source;
  if (!has_source && !entry.with.portable && entry.compiler.kind == compile::Compiler::driver)
    return true;
  return has_any(tools_here(asker), [&](const cuda::Tool& tool) {
    return !has_source || tool.kind == cuda::ToolKind::nvrtc;
  });
}

// Whether the entry is a second choice whose reason has gone, or cannot be told from one.
bool could_do_better(const EntryFacts& entry, const Asker& asker, Headers headers) {
  const BuiltWith& with = entry.with;
  const bool has_newer_driver = with.driver.major != 0 && asker.target.driver > with.driver;
  return headers == Headers::appeared || (with.wanted_driver && has_newer_driver) ||
         (with.wanted_tool && has_better_tool(with, asker));
}

// Whether warming here would use the same tools, and reach no more drivers.
bool is_as_warmed_here(const EntryFacts& entry, const Asker& asker) {
  const auto could_improve = [&](const cuda::Tool& tool) {
    const bool reaches_more = !asker.target.driver && !entry.with.for_any_driver &&
                              compile::may_serve(tool, asker.target) &&
                              tool.version.major < entry.lowest_driver.major;
    return reaches_more || is_new_tool(tool, entry.with, asker);
  };
  return !entry.is_held_back && !has_any(tools_here(asker), could_improve) &&
         would_choose_same_tools(entry.with, asker);
}

Use usability(const EntryFacts& entry, const Asker& asker) {
  const BuiltWith& with = entry.with;
  const std::optional<arch::Cuda>& driver = asker.target.driver;
  if (driver && *driver < entry.lowest_driver) return Use::no;
  if (asker.purpose == Purpose::compile && entry.needs_driver) return Use::no;

  const bool unmoved = nothing_has_moved(with, asker);
  if (asker.purpose == Purpose::warm) {
    if (!is_as_warmed_here(entry, asker)) return Use::no;
  } else if (!with.portable) {
    const bool by_other_driver = entry.compiler.kind == compile::Compiler::driver && driver &&
                                 *driver != entry.compiler.version;
    if (by_other_driver || (!unmoved && !would_choose_same_tools(with, asker))) {
      return !with.used.empty() && is_still_installed(with) ? Use::other_compiler : Use::no;
    }
  }

  const Headers headers = compare_headers(with, asker, unmoved);
  if (headers == Headers::changed || !has_same_toolkit_headers(with, asker, unmoved))
    return Use::no;
  const bool may_compile = asker.purpose == Purpose::warm || !asker.runtime.settings.cache_only;
  if (with.generation < kGeneration && may_compile && can_build_again(entry, asker))
    return asker.purpose == Purpose::warm ? Use::no : Use::unless_bettered;
  if (!may_compile || !could_do_better(entry, asker, headers)) return Use::yes;
  return with.portable && asker.purpose != Purpose::warm ? Use::unless_bettered : Use::no;
}

bool is_for_older_driver(const compile::Compiler& compiler, const Asker& asker) {
  return compiler.kind == compile::Compiler::driver && compiler.version.major != 0 &&
         asker.target.driver && compiler.version.major < asker.target.driver->major;
}

auto rank_of(const compile::BuiltModule& built) {
  return std::tuple(
      built.first_refused() != nullptr, built.verdict,
      built.input == compile::BuiltFrom::ptx || built.input == compile::BuiltFrom::linked,
      needs_driver(built));
}

}  // namespace

Use usability(const compile::BuiltModule& built, const BuiltWith& with, const Asker& asker) {
  const bool is_held_back =
      is_for_older_driver(built.compiler, asker) &&
      (built.verdict != compile::Verdict::native || built.first_refused() != nullptr);
  const Use use = usability(
      {with, built.compiler, built.lowest_driver, needs_driver(built), is_held_back}, asker);
  const bool may_serve = use == Use::yes || use == Use::unless_bettered;
  return may_serve && has_known_fault(built, with.generation, asker.package, asker.target,
                                      asker.runtime.settings.safe_kernels)
             ? Use::no
             : use;
}

Use usability(const compile::Binary& binary, const BuiltWith& with, const Asker& asker) {
  return usability(
      {with, binary.compiler, binary.lowest_driver, binary.kind == compile::Binary::Kind::ptx,
       is_for_older_driver(binary.compiler, asker) && !binary.outcomes.empty()},
      asker);
}

bool is_worse(const compile::BuiltModule& built, const compile::BuiltModule& entry) {
  return rank_of(built) > rank_of(entry);
}

bool is_worse(const compile::Binary& built, const compile::Binary& entry) {
  const auto rank = [](const compile::Binary& binary) {
    const auto is_refused = [](const compile::KernelOutcome& one) {
      return one.refusal.has_value();
    };
    return std::tuple(std::ranges::any_of(binary.outcomes, is_refused), binary.kind);
  };
  return rank(built) > rank(entry);
}

}  // namespace anysm::jit
