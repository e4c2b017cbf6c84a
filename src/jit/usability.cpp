#include "jit/usability.hpp"

#include <algorithm>
#include <tuple>

#include "jit/keys.hpp"
#include "jit/search_notes.hpp"
#include "spec/source_checks.hpp"

namespace anysm::jit {
namespace {

// What matters of an entry, be it a module or a binary.
struct EntryFacts {
  const BuiltWith& with;
  const compile::Compiler& compiler;
  arch::Cuda lowest_driver;
  bool needs_driver = false;  // to compile its PTX
  bool is_held_back = false;  // an older driver's ISA may be why it does not run as written
  bool may_be_spoiled = false;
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
  return !with.portable && is_search_known(with, asker.target, asker.runtime) &&
         is_still_installed(with);
}

bool is_new_tool(const cuda::Tool& tool, const BuiltWith& with, const Asker& asker) {
  return compile::may_serve(tool, asker.target) &&
         std::find(with.offered.begin(), with.offered.end(), tool.id) == with.offered.end();
}

// Or has none of that kind.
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

bool has_same_header_folders(const BuiltWith& with, const Asker& asker) {
  return !has_any(with.header_folders, [&](const auto& item) {
    return header_folders(item.first, asker).value_or(item.second) != item.second;
  });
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

// The first generation could let lanes part below sm_70, and kept Turing's wmma on Volta. It also
// refused or passed over what can now be lowered.
bool is_outdated(const BuiltWith& with, const Asker& asker, bool is_as_written) {
  return with.generation < 2 && (!is_as_written || asker.target.feature_sm().number < 75);
}

// Whether the entry is a second choice whose reason has gone, or cannot be told from one.
bool could_do_better(const EntryFacts& entry, const Asker& asker, Headers headers) {
  const BuiltWith& with = entry.with;
  if (entry.may_be_spoiled) {
    const bool has_source = asker.package.summary().has_source;
    // What the driver compiled on this machine, it can compile again.
    if (!has_source && !with.portable && entry.compiler.name == compile::kDriverCompiler &&
        is_outdated(with, asker, true))
      return true;
    return has_any(tools_here(asker), [&](const cuda::Tool& tool) {
      return !has_source || tool.kind == cuda::ToolKind::nvrtc;
    });
  }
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
    const bool by_other_driver = entry.compiler.name == compile::kDriverCompiler && driver &&
                                 *driver != entry.compiler.version;
    if (by_other_driver || (!unmoved && !would_choose_same_tools(with, asker))) {
      return !with.used.empty() && is_still_installed(with) ? Use::other_compiler : Use::no;
    }
    if (!unmoved && !with.used.empty() && is_still_installed(with) &&
        has_same_header_folders(with, asker)) {
      note_search(with, asker.target, asker.runtime);
    }
  }

  const Headers headers = compare_headers(with, asker, unmoved);
  if (headers == Headers::changed) return Use::no;
  const bool may_compile = asker.purpose == Purpose::warm || !asker.runtime.settings.cache_only;
  if (!may_compile || !could_do_better(entry, asker, headers)) return Use::yes;
  return with.portable && asker.purpose != Purpose::warm ? Use::unless_bettered : Use::no;
}

bool reads_only_its_own_files(const spec::Package& package) {
  try {
    for (const spec::Input& input : package.spec().variants.at(0).inputs) {
      if (input.source() == nullptr) continue;
      spec::check_source(input, {});
      if (!spec::foreign_names(*input.source()).empty()) return false;
    }
    return true;
  } catch (const base::Error&) {
    return false;
  }
}

// The first format records no failure, no lack and no foreign header. So only a first choice that
// can have read no such header is known to be what a build would give now.
bool may_be_spoiled(const compile::BuiltModule& built, const BuiltWith& with, const Asker& asker) {
  if (with.format != 1) return false;
  if (with.wanted_tool || built.verdict == compile::Verdict::fallback ||
      built.first_refused() != nullptr) {
    return true;
  }
  if (built.input == "cubin") return false;
  if (!asker.package.summary().has_source) return built.compiler.name != "ptxas";
  return built.verdict != compile::Verdict::native || built.input != "source" ||
         built.compiler.name != "NVRTC" || !reads_only_its_own_files(asker.package);
}

// The standard headers of the first generation had wrong types and values in these two.
bool may_have_used_wrong_headers(const BuiltWith& with, const Asker& asker) {
  if (with.generation >= 2 || !asker.package.summary().has_source) return false;
  const auto names_one = [](std::string_view text) {
    return text.find("pow") != text.npos || text.find("numeric_limits") != text.npos;
  };
  const auto header_names_one = [&](const spec::Header& header) { return names_one(header.text); };
  return has_any(asker.package.spec().variants, [&](const spec::Variant& variant) {
    return has_any(variant.inputs, [&](const spec::Input& input) {
      const spec::InputForm* const source = input.source();
      return source != nullptr &&
             (names_one(source->bytes) || has_any(source->headers, header_names_one));
    });
  });
}

auto rank_of(const compile::BuiltModule& built) {
  return std::tuple(built.first_refused() != nullptr, built.verdict,
                    built.input == "ptx" || built.input == "linked", needs_driver(built));
}

}  // namespace

Use usability(const compile::BuiltModule& built, const BuiltWith& with, const Asker& asker) {
  const int made_for = built.compiler.version.major;
  const bool is_held_back =
      built.compiler.name == compile::kDriverCompiler && made_for != 0 && asker.target.driver &&
      made_for < asker.target.driver->major &&
      (built.verdict != compile::Verdict::native || built.first_refused() != nullptr);
  const bool is_as_written =
      built.verdict == compile::Verdict::native && built.first_refused() == nullptr;
  const bool is_prebuilt = built.input == "cubin" && is_as_written;
  return usability({with, built.compiler, built.lowest_driver, needs_driver(built), is_held_back,
                    may_be_spoiled(built, with, asker) ||
                        (!is_prebuilt && is_outdated(with, asker, is_as_written)) ||
                        may_have_used_wrong_headers(with, asker)},
                   asker);
}

Use usability(const compile::Binary& binary, const BuiltWith& with, const Asker& asker) {
  return usability(
      {with, binary.compiler, binary.lowest_driver, binary.kind == compile::Binary::Kind::ptx,
       false,
       (with.format == 1 && binary.compiler.name != "ptxas") || is_outdated(with, asker, true)},
      asker);
}

bool is_worse(const compile::BuiltModule& built, const compile::BuiltModule& entry) {
  return rank_of(built) > rank_of(entry);
}

bool is_worse(const compile::Binary& built, const compile::Binary& entry) {
  return built.kind > entry.kind;
}

}  // namespace anysm::jit
