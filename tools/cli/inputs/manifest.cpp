#include "cli/inputs/manifest.hpp"

#include "base/path.hpp"
#include "base/strings.hpp"
#include "cli/inputs/json_input.hpp"
#include "spec/options.hpp"

namespace anysm::cli {
namespace {

using Words = std::vector<std::string>;

// Of all the text that a manifest's lists multiply out to.
constexpr size_t kMaxExpandedBytes = size_t{64} << 20;

// Gives the place of a value to the error of the function that reads it.
template <class Read>
auto read_at(const JsonValue& place, Read read) {
  try {
    return read();
  } catch (const base::Error& error) {
    throw place.error("is wrong: " + error.cause(), error.fix());
  }
}

std::string literal(const JsonValue& value) {
  if (value.raw().is_number_integer()) return value.raw().dump();
  if (value.raw().is_string()) return value.text();
  throw value.wrong_type("a string or a whole number; quote a fraction, to keep its spelling");
}

template <class Spell>
Words alternatives(const JsonValue& list, Spell spell) {
  Words words;
  for (const JsonValue& value : list.items()) words.push_back(spell(value));
  if (words.empty()) throw list.error("is an empty list", "give at least one value");
  return words;
}

// For each option in turn, the words that it may be; an empty one leaves it out.
std::vector<Words> option_choices(const JsonValue& module) {
  std::vector<Words> choices;
  const auto defines = module.find("defines");
  for (const std::string& name : defines ? defines->keys() : Words()) {
    if (name.empty() || name.find_first_of("= \t\n") != std::string::npos) {
      throw defines->error(base::format("has '{}', which is no macro's name", name),
                           R"(write it like {"RADIUS": 3})");
    }
    choices.push_back(alternatives(defines->at(name), [&](const JsonValue& value) {
      if (!value.raw().is_boolean()) return base::format("-D{}={}", name, literal(value));
      return value.raw().get<bool>() ? "-D" + name : "";
    }));
  }
  for (const JsonValue& option : module.items_of("options")) {
    choices.push_back(alternatives(option, [](const JsonValue& value) { return value.text(); }));
  }
  return choices;
}

class ManifestReader {
 public:
  explicit ManifestReader(std::string folder) : folder_(std::move(folder)) {}

  void add_module(const JsonValue& module) {
    module.allow_only({"name", "files", "variants", "include_dirs", "headers", "defines", "options",
                       "instantiate", "lookup", "lowering", "assume_safe", "lto"});
    const ManifestModule common = common_part(module);
    const std::vector<Words> choices = option_choices(module);
    size_t size = module.raw().dump().size();
    for (const std::string& name : common.spec.instantiations) size += name.size();
    for (const Words& options : multiply(choices, module, modules.size(), size)) {
      ManifestModule& made = modules.emplace_back(common);
      for (size_t i = 0; i < options.size(); ++i) {
        if (choices[i].size() > 1 && !options[i].empty()) made.label += ' ' + options[i];
      }
      const Words moved = read_at(module, [&] { return from_own_folder(options); });
      made.spec.options.insert(made.spec.options.end(), moved.begin(), moved.end());
    }
  }

  std::vector<ManifestModule> modules;

 private:
  ManifestModule common_part(const JsonValue& module) {
    ManifestModule made;
    spec::Spec& spec = made.spec;
    if (const auto name = module.find("name")) spec.name = name->text();
    spec.inputs = files(module);
    for (const JsonValue& item : module.items_of("variants")) {
      spec.variants.push_back(variant(item));
    }
    if (spec.inputs.empty() && spec.variants.empty()) {
      throw module.error("has no input", R"(give it "files" or "variants")");
    }
    for (const JsonValue& item : module.items_of("include_dirs")) {
      spec.options.push_back("--include-path=" + path(item));
    }
    if (const auto headers = module.find("headers")) {
      for (const std::string& name : headers->keys()) {
        const JsonValue text = headers->at(name);
        if (!text.raw().is_string()) throw text.wrong_type("the header's text");
        spec.headers.push_back({name, text.raw()});
      }
    }
    for (const JsonValue& item : module.items_of("instantiate")) {
      instantiate(item, spec.instantiations);
    }
    spec.flags = {module.flag_or("lowering", true), module.flag_or("assume_safe", false),
                  module.flag_or("lto", false)};
    if (const auto lookup = module.find("lookup")) {
      const auto named = lookup_named(lookup->text());
      if (!named) throw lookup->wrong_type(R"("both", "listed" or "each")");
      made.lookup = *named;
    }
    const auto& first = spec.variants.empty() ? spec.inputs : spec.variants[0].inputs;
    made.label = spec.name.empty() ? base::file_name(first[0].name) : spec.name;
    return made;
  }

  spec::SpecVariant variant(const JsonValue& item) const {
    item.allow_only({"name", "sms", "files"});
    spec::SpecVariant made{{}, {}, files(item)};
    if (made.inputs.empty()) throw item.error("has no input", R"(give it "files")");
    if (const auto name = item.find("name")) made.name = name->text();
    if (const auto sms = item.find("sms")) {
      const std::string range = literal(*sms);
      made.range = read_at(*sms, [&] { return arch::parse_sm_range(range); });
    }
    return made;
  }

  void instantiate(const JsonValue& item, Words& names) {
    const bool is_template = item.raw().is_object();
    std::vector<Words> choices;
    if (is_template) {
      item.allow_only({"template", "arguments"});
      for (const JsonValue& argument : item.at("arguments").items()) {
        choices.push_back(alternatives(argument, literal));
      }
    }
    const std::string name = is_template ? item.at("template").text() : item.text();
    for (const Words& arguments : multiply(choices, item, names.size(), item.raw().dump().size())) {
      names.push_back(is_template ? base::format("{}<{}>", name, base::join(arguments, ", "))
                                  : name);
    }
  }

  // Every way to take one word of each list. `so_far` of its kind exist, and each has about `size`.
  std::vector<Words> multiply(const std::vector<Words>& choices, const JsonValue& place,
                              size_t so_far, size_t size) {
    size_t count = 1;
    for (const Words& words : choices) count = std::min(count * words.size(), kMaxCombinations + 1);
    expanded_bytes_ += count * size;
    if (so_far + count > kMaxCombinations || expanded_bytes_ > kMaxExpandedBytes) {
      const base::Error error = place.error(
          base::format("multiplies out past the limit of {} or of 64 MiB", kMaxCombinations),
          "use shorter lists, or several manifests");
      throw base::Error(ANYSM_ERROR_LIMIT, error.cause(), error.fix());
    }
    std::vector<Words> all(count, Words(choices.size()));
    for (size_t number = 0; number < count; ++number) {
      size_t rest = number;
      for (size_t i = choices.size(); i-- > 0; rest /= choices[i].size()) {
        all[number][i] = choices[i][rest % choices[i].size()];
      }
    }
    return all;
  }

  Words from_own_folder(const Words& options) const {
    return spec::move_include_folders(
        options, [&](std::string_view folder) { return base::join_path(folder_, folder); });
  }

  std::vector<spec::SpecInput> files(const JsonValue& owner) const {
    std::vector<spec::SpecInput> inputs;
    for (const JsonValue& file : owner.items_of("files")) inputs.push_back({path(file)});
    return inputs;
  }

  std::string path(const JsonValue& value) const {
    if (value.text().empty()) throw value.wrong_type("a path");
    return base::join_path(folder_, value.text());
  }

  std::string folder_;
  size_t expanded_bytes_ = 0;
};

}  // namespace

std::optional<fleet::Lookup> lookup_named(std::string_view name) {
  if (name == "listed") return fleet::Lookup::listed;
  if (name == "each") return fleet::Lookup::each;
  return name == "both" ? std::optional(fleet::Lookup::both) : std::nullopt;
}

std::vector<ManifestModule> parse_manifest(std::string bytes, const std::string& file) {
  const Json json = parse_json(std::move(bytes), file);
  const JsonValue top(json, file);
  const JsonValue version = top.at("version");
  if (version.raw() != 1) throw version.wrong_type("1, which is the version that this anysm reads");
  top.allow_only({"version", "folder", "modules"});
  const auto folder = top.find("folder");
  ManifestReader reader(folder ? base::join_path(base::parent_path(file), folder->text())
                               : base::parent_path(file));
  for (const JsonValue& module : top.at("modules").items()) reader.add_module(module);
  if (reader.modules.empty()) throw top.at("modules").error("is an empty list", "add a module");
  return std::move(reader.modules);
}

}  // namespace anysm::cli
