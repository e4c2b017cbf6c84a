#include "spec/spec.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "spec/headers/foreign.hpp"
#include "spec/names.hpp"
#include "spec/options.hpp"

namespace anysm::spec {
namespace {

template <class Items>
void append_all(Items& items, Items more) {
  std::move(more.begin(), more.end(), std::back_inserter(items));
}

// Each of `left` linked with each of `right`.
std::vector<Variant> combine_variants(std::vector<Variant> left, std::vector<Variant> right) {
  std::vector<Variant> combined;
  for (Variant& first : left) {
    for (Variant& second : right) {
      // The last use of each takes it: most modules have one variant, and it may be huge.
      Variant both = &second == &right.back() ? std::exchange(first, {}) : Variant(first);
      if (both.name.empty()) both.name = second.name;
      if (second.range.lowest.number >= both.range.lowest.number)
        both.range.lowest = second.range.lowest;
      const int highest = second.range.highest.number;
      if (highest != 0 && (both.range.highest.number == 0 || highest < both.range.highest.number)) {
        both.range.highest = second.range.highest;
      }
      append_all(both.inputs,
                 &first == &left.back() ? std::move(second.inputs) : std::vector(second.inputs));
      combined.push_back(std::move(both));
    }
  }
  return combined;
}

// Each define keeps its place if there is one of its name, so that nothing changes needlessly.
void apply_defines(const Defines& defines, std::string_view prefix,
                   std::vector<std::string>& words) {
  for (const std::string& define : defines) {
    const std::string word = base::format("{}{}", prefix, define);
    const auto is_namesake = [&](const std::string& other) {
      return macro_of(other) == macro_of(word);
    };
    if (std::ranges::none_of(words, is_namesake)) words.push_back(word);
    std::ranges::replace_if(words, is_namesake, word);
  }
}

bool mentions_any(const ResolvedSpec& spec, const Defines& defines) {
  const auto mentions = [&](std::string_view text) {
    return std::ranges::any_of(defines, [&](const std::string& define) {
      return text.find(macro_of(define)) != std::string_view::npos;
    });
  };
  for (const Variant& variant : spec.variants) {
    for (const Input& input : variant.inputs) {
      const InputForm* source = input.source();
      if (std::ranges::any_of(input.options, mentions) ||
          (source != nullptr && (mentions(source->bytes) ||
                                 std::ranges::any_of(source->headers, mentions, &Header::text)))) {
        return true;
      }
    }
  }
  return false;
}

class Resolver {
 public:
  Resolver(const Spec& spec, const std::vector<std::string>& toolkit_folders)
      : spec_(spec), toolkit_folders_(toolkit_folders), options_(sort_options(spec.options)) {
    for (const Header& header : spec.headers) {
      headers_.push_back({header.name, base::clean_text(header.text, header.name)});
    }
    resolved_.name = spec.name;
    resolved_.flags = spec.flags;
    for (const std::string& name : spec.instantiations) {
      resolved_.instantiations.push_back(normal_name(name));
    }
  }

  Resolved run() {
    if (spec_.inputs.empty() && spec_.variants.empty()) throw_no_input("the module");
    const bool only_one = spec_.inputs.size() == 1 && spec_.variants.empty();
    if (only_one && spec_.options.empty() && spec_.headers.empty() &&
        spec_.instantiations.empty() && spec_.flags == BuildFlags{}) {
      SpecInput given = open(spec_.inputs[0]);
      if (auto package = given.package ? Package::tuned(given.package, spec_.tuned) : nullptr)
        return {package, std::move(files_read_), std::move(choices_)};
      resolved_.variants = variants_of(std::move(given));
    } else {
      resolved_.variants = all_variants();
    }
    if (!spec_.tuned.empty() && !is_tuned_) throw_untunable("the module");
    for (Variant& variant : resolved_.variants) {
      if (variant.name.empty()) variant.name = variant.inputs[0].forms[0].name;
    }
    if (resolved_.name.empty()) resolved_.name = resolved_.variants[0].inputs[0].forms[0].name;
    std::vector<std::string>& names = resolved_.instantiations;
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return {std::make_shared<Package>(std::move(resolved_)), std::move(files_read_),
            std::move(choices_)};
  }

 private:
  [[noreturn]] static void throw_no_input(const std::string& subject) {
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, subject + " has no input",
                      "add a file, source, PTX or a package to it");
  }

  [[noreturn]] void throw_untunable(const std::string& subject) const {
    throw base::Error(ANYSM_ERROR_NOT_FOUND,
                      base::format("{} has no source that could be built with {}", subject,
                                   base::join(spec_.tuned, " ")),
                      "tune its source, and embed the results with `anysm embed --tuning`");
  }

  std::vector<Variant> all_variants() {
    if (spec_.variants.empty()) return link_inputs(Variant{}, spec_.inputs);
    std::vector<Variant> ranked;
    std::vector<std::string> defines;  // those that `common` was read with
    std::optional<std::vector<Variant>> common;
    for (const SpecVariant& variant : spec_.variants) {
      if (variant.inputs.empty() && (variant.defines.empty() || spec_.inputs.empty())) {
        throw_no_input(base::format("the variant '{}'", variant.name));
      }
      if (!common || variant.defines != defines) {
        defines = variant.defines;
        std::vector<std::string> options = spec_.options;
        for (const std::string& define : defines) options.push_back("-D" + define);
        options_ = sort_options(options);
        common = link_inputs(Variant{}, spec_.inputs);
      }
      append_all(ranked,
                 combine_variants(link_inputs({variant.name, variant.range, {}}, variant.inputs),
                                  *common));
    }
    return ranked;
  }

  std::vector<Variant> link_inputs(Variant start, const std::vector<SpecInput>& inputs) {
    std::vector<Variant> variants{std::move(start)};
    for (const SpecInput& given : inputs) {
      variants = combine_variants(std::move(variants), variants_of(open(given)));
    }
    return variants;
  }

  // The input with its bytes and kind, or with its package. A file keeps its folder in its name.
  SpecInput open(const SpecInput& original) {
    SpecInput given = original;
    source_folder_.reset();
    if (!given.package) read(given);
    if (given.package) append_all(choices_, given.package->tuning().choices);
    return given;
  }

  void read(SpecInput& given) {
    if (!given.bytes) {
      given.bytes = base::read_file(given.name);
      files_read_.push_back(base::absolute_path(given.name));
      source_folder_ = base::parent_path(files_read_.back());
    }
    given.kind = identify_input(given.kind, given.name, *given.bytes);
    if (is_package(*given.bytes)) {
      const auto owner = std::make_shared<std::string>(std::move(*given.bytes));
      given.package = std::make_shared<Package>(*owner, given.name, owner);
    }
  }

  // Of several packages, those that do not name a tuned define keep their prebuilt code.
  std::vector<Variant> variants_of(const std::shared_ptr<const Package>& package) {
    if (const auto shipped = Package::tuned(package, spec_.tuned)) {
      is_tuned_ = true;
      return unpack(shipped->spec());
    }
    std::vector<Variant> variants = unpack(package->spec());
    const bool is_alone = spec_.inputs.size() == 1 && spec_.variants.empty();
    if (!(is_alone && package->summary().has_source) && !mentions_any(package->spec(), spec_.tuned))
      return variants;
    is_tuned_ = true;
    for (Variant& variant : variants) {
      for (Input& input : variant.inputs) {
        const std::vector<std::string> before = input.options;
        apply_defines(spec_.tuned, "-D", input.options);
        if (input.options == before) continue;
        if (input.source() != nullptr) {
          input.forms = {InputForm(*input.source())};
        } else if (std::ranges::any_of(input.forms, &InputForm::is_generated_ptx)) {
          throw_untunable(base::format("'{}'", package->summary().name));
        }
      }
    }
    return variants;
  }

  std::vector<Variant> variants_of(SpecInput given) {
    if (given.package) return variants_of(given.package);
    std::vector<Variant> one(1);
    Input& input = one[0].inputs.emplace_back(Input{{}, options_.nvrtc});
    if (given.kind == InputKind::binary) {
      one[0].inputs.clear();
      for (std::string& unit : units_in(given.name, std::move(*given.bytes))) {
        std::vector<std::string> options = options_that_ptx_needs(given.name, unit);
        append_all(options, options_.nvrtc);
        one[0].inputs.push_back({binary_forms(given.name, std::move(unit)), std::move(options)});
      }
    } else if (given.kind == InputKind::ptx) {
      input.forms.push_back({FormKind::ptx, base::file_name(given.name), std::move(*given.bytes)});
    } else {
      Defines defines = options_.defines;
      apply_defines(spec_.tuned, "", defines);
      apply_defines(spec_.tuned, "-D", input.options);
      is_tuned_ = true;
      SnapshotResult found = snapshot_source({given.name, std::move(*given.bytes), source_folder_,
                                              headers_, options_.include_folders, defines,
                                              options_.pre_includes, toolkit_folders_});
      append_all(files_read_, std::move(found.files_read));
      SourceSnapshot& source = found.snapshot;
      input.forms.push_back(
          {FormKind::source, source.name, std::move(source.text), {}, std::move(source.headers)});
    }
    return one;
  }

  std::vector<Variant> unpack(const ResolvedSpec& packed) {
    if (resolved_.name.empty()) resolved_.name = packed.name;
    append_all(resolved_.instantiations, packed.instantiations);
    resolved_.flags.lower &= packed.flags.lower;
    resolved_.flags.assume_safe |= packed.flags.assume_safe;
    resolved_.flags.lto |= packed.flags.lto;
    resolved_.flags.is_image |= packed.flags.is_image;
    std::vector<Variant> variants = packed.variants;
    for (Variant& variant : variants) {
      for (Input& input : variant.inputs) customise(input);
    }
    return variants;
  }

  // Gives a package's source its pre-includes, and those headers from the include folders that it
  // was packed without. Says whether there were any.
  bool add_headers_from_disk(InputForm& source) {
    std::vector<std::string> added;
    if (!options_.include_folders.empty()) added = foreign_names(source);
    std::erase_if(added, [&](const std::string& name) {
      return !look_up_header(name, options_.include_folders).exists();
    });
    if (added.empty() && options_.pre_includes.empty()) return false;

    // One snapshot, so that a header which is reached both ways stays one header.
    SourceRequest request{source.name,
                          "",
                          source_folder_,
                          headers_,
                          options_.include_folders,
                          options_.defines,
                          options_.pre_includes};
    for (const Header& own : source.headers) request.names_taken.push_back(own.name);
    for (const std::string& name : added) request.text += "#include <" + name + ">\n";
    SnapshotResult found = snapshot_source(request);
    append_all(files_read_, std::move(found.files_read));
    std::erase_if(found.snapshot.headers, [&](const Header& header) {
      return std::count(request.names_taken.begin(), request.names_taken.end(), header.name) != 0;
    });
    append_all(source.headers, std::move(found.snapshot.headers));
    // Its text is the lines of the pre-includes, and then one line for each added name.
    std::vector<std::string> lines = base::split(found.snapshot.text, "\n");
    for (auto name = added.rbegin(); name != added.rend(); ++name, lines.pop_back()) {
      source.headers.push_back({*name, lines.back() + '\n'});
    }
    if (!lines.empty()) source.bytes.insert(0, base::join(lines, "\n") + '\n');
    return true;
  }

  void customise(Input& input) {
    append_all(input.options, options_.nvrtc);
    if (input.source() == nullptr) return;
    InputForm source = *input.source();
    bool changed = std::ranges::any_of(options_.nvrtc, [](const std::string& option) {
      return !option.starts_with("--safe-kernel=");
    });
    for (const Header& header : snapshot_source({source.name, "", {}, headers_}).snapshot.headers) {
      const auto same_name = [&](const Header& own) { return own.name == header.name; };
      const auto own = std::find_if(source.headers.begin(), source.headers.end(), same_name);
      if (own == source.headers.end()) {
        source.headers.push_back(header);
      } else {
        own->text = header.text;
      }
      changed = true;
    }
    changed |= add_headers_from_disk(source);
    if (changed) input.forms = {std::move(source)};
  }

  const Spec& spec_;
  const std::vector<std::string>& toolkit_folders_;
  SortedOptions options_;
  std::vector<Header> headers_;
  std::optional<std::string> source_folder_;  // of the input opened last, if it is a file
  std::vector<std::string> files_read_;
  std::vector<Choice> choices_;
  bool is_tuned_ = false;  // some input has taken the tuned defines
  ResolvedSpec resolved_;
};

}  // namespace

Resolved resolve(const Spec& spec, const std::vector<std::string>& toolkit_folders) {
  return Resolver(spec, toolkit_folders).run();
}

}  // namespace anysm::spec
