#include "spec/package.hpp"

#include <algorithm>

#include "base/compress.hpp"
#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/os/platform.hpp"
#include "base/strings.hpp"
#include "spec/encoding.hpp"

namespace anysm::spec {
namespace {

constexpr std::string_view kPackageMagic = "anysm-p\n";
constexpr uint64_t kPackageVersion = 1;
constexpr uint64_t kImagePackageVersion = 2;
constexpr uint64_t kPlatformPackageVersion = 3;
constexpr uint64_t kOriginsPackageVersion = 4;
constexpr uint64_t kTunedPackageVersion = 5;
constexpr std::string_view kPlatformTag = "platform ";

// Before version 4 a package did not say who made a form, but `anysm embed` named its own after the
// source.
Origin origin_by_name(const Input& input, const InputForm& form) {
  const InputForm* source = input.source();
  if (source == nullptr) return Origin::given;
  const bool is_generated = form.kind == FormKind::ptx
                                ? form.name == source->name + ".ptx"
                                : form.kind == FormKind::cubin && form.name == source->name;
  return is_generated ? Origin::one_branch : Origin::given;
}

template <class Variants, class Visit>
void for_each_form(Variants& variants, Visit visit) {
  for (auto& variant : variants) {
    for (auto& input : variant.inputs) {
      for (auto& form : input.forms) visit(input, form);
    }
  }
}

// Any other package stays in its older version, and so keeps its keys.
bool needs_origins(const std::vector<Variant>& variants) {
  bool needs = false;
  for_each_form(variants, [&](const Input& input, const InputForm& form) {
    needs |= form.origin != origin_by_name(input, form) || !form.kernel_types.empty();
  });
  return needs;
}

// `write_text` stands for each form's code and each header, which are the bulk of a module.
template <class WriteText>
std::string write_variants(const std::vector<Variant>& variants, WriteText write_text) {
  base::BinaryWriter out;
  const auto write_form = [&](const InputForm& form) {
    out.number(static_cast<uint64_t>(form.kind));
    out.bytes(form.name);
    write_text(out, form_name(form.kind), form.name, form.bytes);
    write_sm(out, form.sm);
    out.list(form.headers, [&](const Header& header) {
      out.bytes(header.name);
      write_text(out, "header", header.name, header.text);
    });
    out.list(form.instances, [&](const Instance& instance) {
      out.bytes(instance.expression);
      out.bytes(instance.symbol);
    });
  };
  out.list(variants, [&](const Variant& variant) {
    out.bytes(variant.name);
    write_sm(out, variant.range.lowest);
    write_sm(out, variant.range.highest);
    out.list(variant.inputs, [&](const Input& input) {
      out.strings(input.options);
      out.list(input.forms, write_form);
    });
  });
  if (!needs_origins(variants)) return out.take();
  for_each_form(variants, [&](const Input&, const InputForm& form) {
    out.number(static_cast<uint64_t>(form.origin));
    write_kernel_types(out, form.kernel_types);
  });
  return out.take();
}

std::vector<Variant> read_variants(std::string_view body) {
  base::BinaryReader in(body);
  const auto read_form = [&] {
    return InputForm{read_enum(in, FormKind::ptx),
                     in.string(),
                     in.string(),
                     read_sm(in),
                     in.list([&] {
                       return Header{in.string(), in.string()};
                     }),
                     in.list([&] {
                       return Instance{in.string(), in.string()};
                     })};
  };
  const auto read_input = [&] {
    Input input;
    input.options = in.strings();
    input.forms = in.list(read_form);
    if (input.forms.empty()) throw base::Error(ANYSM_ERROR_BAD_INPUT, "a part has no code");
    return input;
  };
  std::vector<Variant> variants = in.list([&] {
    Variant variant{in.string(), {read_sm(in), read_sm(in)}, in.list(read_input)};
    if (variant.inputs.empty()) throw base::Error(ANYSM_ERROR_BAD_INPUT, "a variant has no code");
    return variant;
  });
  const bool has_origins = !in.rest().empty();
  for_each_form(variants, [&](const Input& input, InputForm& form) {
    form.origin = has_origins ? read_enum(in, Origin::every_branch) : origin_by_name(input, form);
    if (has_origins) form.kernel_types = read_kernel_types(in);
  });
  return variants;
}

// The first release had one platform, and did not name it.
std::string_view first_platform() { return base::platform_name(base::Platform::linux_x86_64); }
std::string_view own_platform() { return base::platform_name(base::host_platform()); }

bool names_platform(const Summary& summary) {
  return !summary.ingredients.empty() && summary.ingredients.back().tag.starts_with(kPlatformTag);
}

std::string platform_of(const Summary& summary) {
  return names_platform(summary) ? summary.ingredients.back().tag.substr(kPlatformTag.size())
                                 : std::string(first_platform());
}

bool has_lost_source(const std::vector<Variant>& variants) {
  bool has = false;
  for_each_form(variants, [&](const Input& input, const InputForm& form) {
    has |= form.origin != Origin::given && input.source() == nullptr;
  });
  return has;
}

Summary summarize(const ResolvedSpec& spec, std::string_view platform = own_platform()) {
  Summary summary{spec.name, spec.flags, false, spec.instantiations, {}};
  const std::string layout =
      write_variants(spec.variants, [&](base::BinaryWriter&, std::string_view kind,
                                        std::string_view name, std::string_view text) {
        summary.ingredients.push_back({base::format("{} {}", kind, name), base::hash(text)});
      });
  for (const Variant& variant : spec.variants) {
    for (const Input& input : variant.inputs) summary.has_source |= input.source() != nullptr;
  }
  summary.ingredients.push_back({"options or variants", base::hash(layout)});
  if ((summary.has_source && platform != first_platform()) || has_lost_source(spec.variants)) {
    summary.ingredients.push_back({base::format("{}{}", kPlatformTag, platform), {}});
  }
  return summary;
}

std::string write_head(const Summary& summary) {
  base::BinaryWriter out;
  out.bytes(summary.name);
  out.number(flag_bits(summary.flags));
  out.number(summary.has_source ? 1 : 0);
  out.strings(summary.instantiations);
  out.list(summary.ingredients, [&](const Ingredient& ingredient) {
    out.bytes(ingredient.tag);
    out.digest(ingredient.digest);
  });
  return out.take();
}

Summary read_head(std::string_view head) {
  base::BinaryReader in(head);
  Summary summary;
  summary.name = in.string();
  const uint64_t bits = in.number_up_to(31);
  summary.flags = {(bits & 1) == 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0,
                   (bits & 16) != 0};
  summary.has_source = in.number_up_to(1) != 0;
  summary.instantiations = in.strings();
  summary.ingredients = in.list([&] { return Ingredient{in.string(), in.digest()}; });
  return summary;
}

template <class Read>
void read_package_part(const std::string& name, Read read) {
  try {
    read();
  } catch (const base::Error& error) {
    throw base::Error(
        error.code(), base::format("cannot read the package '{}': {}", name, error.cause()),
        error.fix().empty() ? "copy it again, or make it again with `anysm embed`" : error.fix());
  }
}

}  // namespace

unsigned flag_bits(const BuildFlags& flags) {
  return (flags.lower ? 0 : 1) + (flags.assume_safe ? 2 : 0) + (flags.lto ? 4 : 0) +
         (flags.always_link ? 8 : 0) + (flags.is_image ? 16 : 0);
}

bool needs_instantiating(const Summary& module, const std::string& name) {
  return module.has_source && name.find('<') != std::string::npos &&
         !std::binary_search(module.instantiations.begin(), module.instantiations.end(), name);
}

bool is_package(std::string_view bytes) { return bytes.starts_with(kPackageMagic); }

std::string write_package(const ResolvedSpec& spec, const Tuning& tuning) {
  const Summary summary = summarize(spec);
  const std::string head = write_head(summary);
  base::BinaryWriter out;
  out.number(!tuning.choices.empty()                    ? kTunedPackageVersion
             : needs_origins(spec.variants)             ? kOriginsPackageVersion
             : platform_of(summary) != first_platform() ? kPlatformPackageVersion
             : spec.flags.is_image                      ? kImagePackageVersion
                                                        : kPackageVersion);
  out.bytes(head);
  out.digest(base::hash(head));
  out.bytes(base::compress(
      write_variants(spec.variants, [](base::BinaryWriter& body, std::string_view, std::string_view,
                                       std::string_view text) { body.bytes(text); })));
  if (!tuning.choices.empty()) {
    const std::string text = write_choices(tuning.choices);
    out.bytes(text);
    out.digest(base::hash(text));
    out.list(tuning.packages, [&](const auto& inner) {
      out.strings(inner.first);
      out.bytes(inner.second);
    });
  }
  return base::format("{}{}", kPackageMagic, out.take());
}

Package::Package(ResolvedSpec spec) : summary_(summarize(spec)), spec_(std::move(spec)) {}

Package::Package(std::string_view bytes, std::string name, std::shared_ptr<const void> owner)
    : name_(std::move(name)), owner_(std::move(owner)) {
  read_package_part(name_, [&] {
    if (!is_package(bytes)) throw base::Error(ANYSM_ERROR_BAD_INPUT, "it is not a package");
    base::BinaryReader in(bytes.substr(kPackageMagic.size()));
    const uint64_t version = in.number();
    if (version < kPackageVersion || version > kTunedPackageVersion) {
      throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("its format has version {}", version),
                        "update anysm");
    }
    const std::string_view head = in.bytes();
    if (in.digest() != base::hash(head)) throw base::Error(ANYSM_ERROR_BAD_INPUT, "it is damaged");
    summary_ = read_head(head);
    packed_body_ = in.bytes();
    if (version < kTunedPackageVersion) return;
    tuning_ = in.rest();
    if (tuning_.empty()) throw base::Error(ANYSM_ERROR_BAD_INPUT, "it is cut short");
  });
  if ((summary_.has_source || names_platform(summary_)) && platform_of(summary_) != own_platform())
    keep_source_only();
}

bool Package::is_packed() const {
  const std::lock_guard lock(unpacking_);
  return !spec_;
}

Tuning Package::tuning() const {
  Tuning tuning;
  if (tuning_.empty()) return tuning;
  read_package_part(name_, [&] {
    base::BinaryReader in(tuning_);
    std::string text = in.string();
    if (in.digest() != base::hash(text)) throw base::Error(ANYSM_ERROR_BAD_INPUT, "it is damaged");
    tuning.choices = read_choices(std::move(text), "its tuning");
    for (auto& inner : in.list([&] {
           return std::pair<Defines, std::string_view>{in.strings(), in.bytes()};
         }))
      tuning.packages.insert(std::move(inner));
  });
  return tuning;
}

std::shared_ptr<const Package> Package::tuned(const std::shared_ptr<const Package>& outer,
                                              const Defines& defines) {
  if (defines.empty()) return outer;
  const Tuning tuning = outer->tuning();
  const auto found = tuning.packages.find(defines);
  if (found == tuning.packages.end()) return nullptr;
  return found->second.empty() ? outer
                               : std::make_shared<Package>(found->second, outer->name_, outer);
}

// What was compiled for another platform may lay out its types in another way.
void Package::keep_source_only() {
  ResolvedSpec own = spec();
  if (has_lost_source(own.variants)) {
    throw base::Error(ANYSM_ERROR_UNSUPPORTED,
                      base::format("the package '{}' was compiled for {}, and has no source", name_,
                                   platform_of(summary_)),
                      base::format("embed it on {}, or with its source", own_platform()));
  }
  for (Variant& variant : own.variants) {
    for (Input& input : variant.inputs) {
      if (input.source() == nullptr) continue;
      const size_t removed = std::erase_if(
          input.forms, [](const InputForm& form) { return form.kind != FormKind::source; });
      if (removed > 0) compiled_for_ = platform_of(summary_);
    }
  }
  summary_ = summarize(own);
  spec_ = std::move(own);
}

Package::Package(std::shared_ptr<const Package> original, std::vector<std::string> instantiations)
    : summary_(original->summary()),
      compiled_for_(original->compiled_for_),
      original_(std::move(original)) {
  summary_.instantiations = std::move(instantiations);
}

const ResolvedSpec& Package::spec() const {
  const std::lock_guard lock(unpacking_);
  if (!spec_ && original_) {
    spec_ = {summary_.name, original_->spec().variants, summary_.instantiations, summary_.flags};
  }
  if (spec_) return *spec_;
  read_package_part(name_, [&] {
    ResolvedSpec spec{summary_.name,
                      read_variants(base::decompress(packed_body_, base::kMaxFileSize)),
                      summary_.instantiations, summary_.flags};
    if (spec.variants.empty() || summarize(spec, platform_of(summary_)) != summary_) {
      throw base::Error(ANYSM_ERROR_BAD_INPUT, "its code is not what its head describes");
    }
    spec_ = std::move(spec);
  });
  return *spec_;
}

}  // namespace anysm::spec
