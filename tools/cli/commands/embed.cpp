#include <forward_list>
#include <set>

#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/commands/embed_code.hpp"
#include "cli/commands/inputs.hpp"
#include "compile/baseline.hpp"
#include "jit/runtime.hpp"
#include "spec/options.hpp"
#include "spec/spec.hpp"

namespace anysm::cli {
namespace {

[[noreturn]] void throw_embed_usage(const std::string& cause) {
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, cause, "see 'anysm embed --help'");
}

// NAME:SMS:FILE. One that repeats the name before it adds a file to that variant. A FILE that
// starts with -D is a define.
void add_variant_file(spec::Spec& spec, const std::string& text) {
  const size_t first = text.find(':');
  const size_t second = first == std::string::npos ? first : text.find(':', first + 1);
  if (second == std::string::npos) throw_embed_usage("--variant " + text + " is not NAME:SMS:FILE");
  const std::string name = text.substr(0, first);
  const std::string sms = text.substr(first + 1, second - first - 1);
  const auto range = sms.empty() || sms == "all" ? arch::SmRange{} : arch::parse_sm_range(sms);
  if (name.empty() || spec.variants.empty() || spec.variants.back().name != name) {
    spec.variants.push_back({name, range, {}});
  }
  spec::SpecVariant& variant = spec.variants.back();
  if (variant.range.lowest != range.lowest || variant.range.highest != range.highest) {
    throw_embed_usage("the variant '" + name + "' is given two ranges of SMs");
  }
  const std::string file = text.substr(second + 1);
  if (file.starts_with("-D")) {
    variant.defines.push_back(file.substr(2));
  } else {
    variant.inputs.push_back({file});
  }
}

void add_prebuilt(spec::ResolvedSpec& packed, const std::string& path) {
  if (packed.variants.size() != 1 || packed.variants[0].inputs.size() != 1) {
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                      "cannot tell which of the inputs '" + path + "' was built from",
                      "make it a variant of its own, ahead of the others");
  }
  std::string bytes = base::read_file(path);
  spec::identify_input(spec::InputKind::binary, path, bytes);
  if (spec::units_in(path, bytes).size() > 1) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, "'" + path + "' holds several fatbins",
                      "give only the one that was built from this input");
  }
  std::vector<spec::InputForm>& forms = packed.variants[0].inputs[0].forms;
  for (spec::InputForm& form : spec::binary_forms(path, std::move(bytes))) {
    forms.push_back(std::move(form));
  }
}

// The module's own defines override these, and its own folders are searched first.
void add_target_flags(spec::Spec& spec, const std::string& path) {
  std::vector<std::string> own = spec::sort_options(spec.options).defines;
  for (const spec::SpecVariant& variant : spec.variants)
    own.insert(own.end(), variant.defines.begin(), variant.defines.end());
  for (const std::string& line :
       base::split(base::clean_text(base::read_file(path), path), "\r\n")) {
    const bool is_define = line.starts_with("-D");
    if (!is_define && !line.starts_with("-I"))
      throw_embed_usage(base::format("'{}' in '{}' starts with neither -D nor -I", line, path));
    const std::string value = line.substr(2);
    if (value.empty() ||
        (is_define && std::ranges::count(own, spec::macro_of(value), spec::macro_of) != 0))
      continue;
    spec.options.push_back((is_define ? "-D" : "--include-path=") + value);
  }
}

void leave_out_source(spec::ResolvedSpec& packed) {
  for (spec::Variant& variant : packed.variants) {
    for (spec::Input& input : variant.inputs) {
      if (input.source() == nullptr) continue;
      if (std::ranges::none_of(input.forms, &spec::InputForm::is_generated_ptx) ||
          std::ranges::count(input.forms, spec::Origin::one_branch, &spec::InputForm::origin) !=
              0) {
        throw base::Error(
            ANYSM_ERROR_UNSUPPORTED,
            base::format(
                "'{}' cannot be left out, since it has no PTX that stands for it on every GPU",
                input.source()->name),
            "install an NVRTC that compiles it for every SM that it tests for, or drop "
            "--no-source");
      }
      std::erase_if(input.forms,
                    [](const auto& form) { return form.kind == spec::FormKind::source; });
    }
  }
}

Json describe_variants(const spec::ResolvedSpec& packed) {
  Json variants = Json::array();
  for (const spec::Variant& variant : packed.variants) {
    Json forms = Json::array();
    for (const spec::Input& input : variant.inputs) {
      for (const spec::InputForm& form : input.forms) {
        forms.push_back({{"kind", spec::form_name(form.kind)}, {"name", form.name}});
        if (form.sm.number != 0) forms.back()["arch"] = form.sm.name();
      }
    }
    variants.push_back({{"name", variant.name}, {"forms", forms}});
  }
  return variants;
}

class Embed : public Command {
  void declare(Arguments& arguments) override {
    arguments.positionals("INPUT", inputs_, "Source, PTX or cubins, to be linked together",
                          Need::optional);
    arguments.option("--name", "NAME", name_, "The module's; by default the first input's");
    arguments.option("-o,--output", "FILE", package_, "Write the package, by custom a .anysm file");
    arguments.option("--source", "FILE", source_, "Write C (or C++) that defines kernels_NAME");
    arguments.option("--header", "FILE", header_, "Write the header that declares it");
    arguments.option("--depfile", "FILE", depfile_, "Write the files read, for Make or Ninja");
    module_.declare(arguments);
    arguments.option("--target-flags", "FILE", target_flags_,
                     "The host code's -D and -I, one on each line; the module's own come first");
    arguments.repeated("--kernel", "NAME", kernels_, "Instantiate a template");
    arguments.repeated(
        "--variant", "NAME:SMS:FILE", variants_,
        "Add a variant, best first; SMS is like 70-, 50-61, 90a or all; FILE may be -DNAME=VALUE");
    arguments.repeated("--cubin", "SM", cubins_, "Also build a cubin for this SM");
    arguments.repeated("--prebuilt", "FILE", prebuilt_, "Add a cubin or fatbin of the one input");
    arguments.option("--tuning", "FILE", tuning_,
                     "Ship the choices that tuning wrote there, each with its code");
    arguments.flag("--no-source", no_source_, "Ship only the compiled code");
    arguments.describe(
        "A package holds the source with its headers, and each distinct PTX that it gives for\n"
        "some SM, so that it also runs where there is only a driver.");
    arguments.example("anysm embed post.cu --kernel 'tonemap<Aces>' -o post.anysm");
    arguments.example(
        "anysm embed --name mlp --variant fused:70-:fused.cu --variant plain:all:plain.cu \\\n"
        "      --source mlp.c --header mlp.h --depfile mlp.d");
  }

  void run(Output& output) override {
    complete_spec();
    const bool makes_code = !source_.empty() || !header_.empty();
    const std::string identifier = makes_code ? embedded_identifier(code_name()) : "";
    for (const std::string& sm : cubins_) cubin_sms_.push_back(arch::parse_sm(sm));

    jit::Runtime runtime(jit::Settings::read());
    spec::Resolved resolved = resolve({}, runtime);
    // Without --tuning, a package that is embedded again keeps its own choices.
    spec::Tuning tuning{tuning_.empty() ? resolved.choices : current_choices(output)};
    if (!tuning.choices.empty()) {
      resolved = resolve(tuning.choices[0].defaults, runtime);
      tuning.packages[tuning.choices[0].defaults] = "";
    }
    const spec::ResolvedSpec packed = pack(*resolved.package, runtime, output);
    std::forward_list<std::string> inner;
    for (const spec::Defines& defines : spec::all_defines(tuning.choices)) {
      if (tuning.packages.contains(defines)) continue;
      tuning.packages[defines] = inner.emplace_front(
          spec::write_package(pack(*resolve(defines, runtime).package, runtime, output)));
    }
    const std::string package = spec::write_package(packed, tuning);
    write(identifier, package);

    output.json["name"] = packed.name;
    output.json["bytes"] = package.size();
    output.json["variants"] = describe_variants(packed);
  }

  void complete_spec() {
    if (package_.empty() && source_.empty()) throw_embed_usage("give --output, --source or both");
    if (inputs_.empty() && variants_.empty()) throw_embed_usage("give an input or a --variant");
    spec_ = module_.spec(inputs_);
    spec_.name = name_;
    spec_.instantiations = kernels_;
    for (const std::string& variant : variants_) add_variant_file(spec_, variant);
    if (!target_flags_.empty()) add_target_flags(spec_, target_flags_);
  }

  std::string code_name() const {
    if (!spec_.name.empty()) return spec_.name;
    const auto& inputs = spec_.inputs.empty() ? spec_.variants[0].inputs : spec_.inputs;
    if (inputs.empty()) throw_embed_usage("the first variant has no file");
    const std::string file = base::file_name(inputs[0].name);
    return file.substr(0, file.rfind('.'));
  }

  // A package leaves this machine, so it takes along the user's headers in the toolkits' folders.
  spec::Resolved resolve(const spec::Defines& tuned, jit::Runtime& runtime) {
    spec::Spec spec = spec_;
    spec.tuned = tuned;
    spec::Resolved resolved =
        spec::resolve(spec, cuda::toolkit_include_folders(runtime.toolchains().tools));
    files_read_.insert(files_read_.end(), resolved.files_read.begin(), resolved.files_read.end());
    return resolved;
  }

  // Those of the file that were made for this source, as the tuner reads it.
  std::vector<spec::Choice> current_choices(Output& output) {
    if (!prebuilt_.empty())
      throw_embed_usage("a --prebuilt file cannot serve each choice of --tuning");
    files_read_.push_back(base::absolute_path(tuning_));
    std::vector<spec::Choice> all = spec::read_choices(base::read_file(tuning_), tuning_);
    if (all.empty()) {
      throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("'{}' has no choice", tuning_),
                        "tune with that file first, or leave out --tuning");
    }
    const std::vector<std::string> code = spec::code_of(spec::resolve(spec_).package->summary());
    std::erase_if(all, [&](const spec::Choice& choice) {
      const bool is_current = std::ranges::includes(choice.code, code);
      if (!is_current) {
        output.log.warn(
            base::format("the choice for '{}' on {} in '{}' was made for other source, and is left "
                         "out; tune again",
                         choice.kernel, choice.gpu, tuning_));
      }
      return !is_current;
    });
    return all;
  }

  spec::ResolvedSpec pack(const spec::Package& package, jit::Runtime& runtime,
                          Output& output) const {
    spec::ResolvedSpec packed = package.spec();
    if (package.summary().has_source || !cubin_sms_.empty())
      compile(packed, cubin_sms_, runtime, output);
    for (const std::string& path : prebuilt_) add_prebuilt(packed, path);
    if (no_source_) leave_out_source(packed);
    return packed;
  }

  static void compile(spec::ResolvedSpec& packed, const std::vector<arch::Sm>& sms,
                      jit::Runtime& runtime, Output& output) {
    try {
      compile::add_baseline_ptx(packed, runtime.context_for({}));
    } catch (const base::Error& error) {
      if (error.code() != ANYSM_ERROR_NO_COMPILER || !compile::is_rejection(error)) throw;
      output.log.warn(
          base::format("'{}' is embedded as source only, unchecked, and will run only where NVRTC "
                       "is installed: {}",
                       packed.name, error.what()));
    }
    if (!sms.empty()) compile::add_cubins(packed, sms, runtime.context_for({}));
  }

  void write(const std::string& identifier, const std::string& package) const {
    std::set<std::string> inputs;  // build tools take ".." by text alone, so resolve links first
    for (const auto* paths : {&files_read_, &prebuilt_}) {
      for (const std::string& path : *paths) {
        inputs.insert(
            base::join_path(base::real_path(base::parent_path(path)), base::file_name(path)));
      }
    }
    for (const std::string& path : {package_, source_, header_, depfile_}) {
      if (!path.empty()) refuse_to_overwrite(path, {inputs.begin(), inputs.end()});
    }
    if (!depfile_.empty()) {
      const std::string& output = source_.empty() ? package_ : source_;
      base::write_file(depfile_, dependency_rule(output, {inputs.begin(), inputs.end()}));
    }
    if (!package_.empty()) base::write_file(package_, package);
    if (!source_.empty()) base::write_file(source_, embedded_source(identifier, package));
    const std::string header = embedded_header(identifier);
    if (!header_.empty() && !(base::is_file(header_) && base::read_file(header_) == header)) {
      base::write_file(header_, header);
    }
  }

  spec::Spec spec_;
  std::vector<std::string> inputs_, variants_, kernels_, cubins_, prebuilt_, files_read_;
  std::string name_, package_, source_, header_, depfile_, target_flags_, tuning_;
  bool no_source_ = false;
  std::vector<arch::Sm> cubin_sms_;
  ModuleArguments module_;
};

const Registration kEmbed("embed", "Pack a module into a file, or into C for your program",
                          make_command<Embed>);

}  // namespace
}  // namespace anysm::cli
