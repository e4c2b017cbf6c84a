#include "base/strings.hpp"
#include "capi/barrier.hpp"

namespace anysm::capi {
namespace {

std::string copy_of(const void* data, size_t size, const char* name) {
  return size == 0 ? "" : std::string(static_cast<const char*>(required(data, name)), size);
}

spec::Spec& spec_of(anysm_spec* spec) { return required(spec, "spec")->spec; }

void add_input(anysm_spec* spec, spec::SpecInput input) {
  spec::Spec& given = spec_of(spec);
  (given.variants.empty() ? given.inputs : given.variants.back().inputs)
      .push_back(std::move(input));
}

anysm_status add_option(anysm_spec* spec, const char* prefix, const char* text, const char* name) {
  return guarded([&] {
    if (base::trim(required(text, name)).empty()) throw_bad_argument(name, "is empty");
    spec_of(spec).options.push_back(base::format("{}{}", prefix, text));
  });
}

spec::InputKind input_kind(anysm_input_kind kind) {
  switch (kind) {
    case ANYSM_INPUT_AUTO:
      return spec::InputKind::automatic;
    case ANYSM_INPUT_SOURCE:
      return spec::InputKind::source;
    case ANYSM_INPUT_PTX:
      return spec::InputKind::ptx;
    case ANYSM_INPUT_BINARY:
      return spec::InputKind::binary;
  }
  throw_bad_argument("kind", "is not an anysm_input_kind");
}

}  // namespace
}  // namespace anysm::capi

using namespace anysm::capi;

anysm_status anysm_spec_create(const char* name, anysm_spec** spec) {
  return guarded([&] {
    required(spec, "spec");
    *spec = new anysm_spec{{or_empty(name)}};
  });
}

anysm_status anysm_spec_copy(const anysm_spec* spec, anysm_spec** copy) {
  return guarded([&] {
    required(copy, "copy");
    *copy = new anysm_spec(*required(spec, "spec"));
  });
}

void anysm_spec_destroy(anysm_spec* spec) { delete spec; }

anysm_status anysm_spec_add_file(anysm_spec* spec, const char* path) {
  return guarded([&] { add_input(spec, {required(path, "path")}); });
}

anysm_status anysm_spec_add_memory(anysm_spec* spec, anysm_input_kind kind, const char* name,
                                   const void* data, size_t size) {
  return guarded([&] {
    add_input(spec, {required(name, "name"), input_kind(kind), copy_of(data, size, "data")});
  });
}

anysm_status anysm_spec_add_package(anysm_spec* spec, anysm_package package) {
  return guarded([&] {
    const std::string_view bytes(static_cast<const char*>(required(package.data, "package.data")),
                                 package.size);
    add_input(spec, {"",
                     anysm::spec::InputKind::binary,
                     {},
                     std::make_shared<anysm::spec::Package>(bytes, "embedded")});
  });
}

anysm_status anysm_spec_add_variant(anysm_spec* spec, const char* name, const char* sms) {
  return guarded([&] {
    anysm::arch::SmRange range;
    if (!or_empty(sms).empty()) range = anysm::arch::parse_sm_range(sms);
    spec_of(spec).variants.push_back({or_empty(name), range, {}});
  });
}

anysm_status anysm_spec_add_define(anysm_spec* spec, const char* define) {
  return add_option(spec, "-D", define, "define");
}

anysm_status anysm_spec_add_option(anysm_spec* spec, const char* option) {
  return add_option(spec, "", option, "option");
}

anysm_status anysm_spec_add_include_dir(anysm_spec* spec, const char* path) {
  return add_option(spec, "--include-path=", path, "path");
}

anysm_status anysm_spec_add_header(anysm_spec* spec, const char* name, const char* text,
                                   size_t size) {
  return guarded([&] {
    spec_of(spec).headers.push_back({required(name, "name"), copy_of(text, size, "text")});
  });
}

anysm_status anysm_spec_add_instantiation(anysm_spec* spec, const char* name) {
  return guarded([&] { spec_of(spec).instantiations.emplace_back(required(name, "name")); });
}

anysm_status anysm_spec_add_flags(anysm_spec* spec, uint32_t flags) {
  return guarded([&] {
    anysm::spec::BuildFlags& build = spec_of(spec).flags;
    if (flags >= 2 * ANYSM_SPECIALIZE_LATER)
      throw_bad_argument("flags", "has a flag that this version lacks");
    build.lower &= (flags & ANYSM_NO_LOWERING) == 0;
    build.assume_safe |= (flags & ANYSM_ASSUME_SAFE) != 0;
    build.lto |= (flags & ANYSM_LINK_TIME_OPTIMIZATION) != 0;
    spec->specialize_later |= (flags & ANYSM_SPECIALIZE_LATER) != 0;
  });
}
