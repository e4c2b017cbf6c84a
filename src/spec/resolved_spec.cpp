#include "spec/resolved_spec.hpp"

#include <algorithm>

#include "spec/headers/directives.hpp"

namespace anysm::spec {
namespace {

enum class Mention { none, name, kernel };

// Comments and literals do not count. After __global__ and before its parameters, it is a kernel's.
Mention mention_in(std::string_view text, std::string_view name) {
  Mention best = Mention::none;
  if (text.find(name) == std::string_view::npos) return best;
  bool is_in_kernel_head = false;
  for_each_token(text, [&](std::string_view token, size_t /*offset*/) {
    if (token == name) best = std::max(best, is_in_kernel_head ? Mention::kernel : Mention::name);
    is_in_kernel_head =
        token == "__global__" || (is_in_kernel_head && token != ";" && token != "{");
  });
  return best;
}

Mention mention_in(const InputForm& source, std::string_view expression) {
  expression = expression.substr(0, expression.find('<'));
  expression.remove_prefix(expression.rfind(':') + 1);
  Mention best = mention_in(source.bytes, expression);
  for (const Header& header : source.headers) {
    best = std::max(best, mention_in(header.text, expression));
  }
  return best;
}

// NVRTC fails on a name that its source lacks, so each goes to one input only.
const Input* provider_of(const Variant& variant, std::string_view expression) {
  const Input* provider = nullptr;
  Mention best = Mention::none;
  for (const Input& input : variant.inputs) {
    if (input.source() == nullptr) continue;
    if (variant.inputs.size() == 1) return &input;
    const Mention mention = mention_in(*input.source(), expression);
    if (provider != nullptr && mention <= best) continue;
    provider = &input;
    best = mention;
  }
  return provider;
}

}  // namespace

const char* form_name(FormKind kind) {
  switch (kind) {
    case FormKind::cubin:
      return "cubin";
    case FormKind::source:
      return "source";
    case FormKind::ltoir:
      return "ltoir";
    case FormKind::ptx:
      break;
  }
  return "ptx";
}

const InputForm* Input::source() const {
  for (const InputForm& form : forms) {
    if (form.kind == FormKind::source) return &form;
  }
  return nullptr;
}

const InputForm* Input::generated_ptx_for(arch::Sm gpu) const {
  const auto rank = [&](const InputForm& form) {
    if (!arch::ptx_runs_on(form.sm, gpu)) return std::pair(0, 0);
    const char suffix = form.sm.suffix;
    return std::pair(suffix == 'a' ? 3 : suffix == 'f' ? 2 : 1, arch::canonical_number(form.sm));
  };
  const InputForm* best = nullptr;
  for (const InputForm& form : forms) {
    if (form.is_generated_ptx() && (best == nullptr || rank(form) > rank(*best))) best = &form;
  }
  return best;
}

std::vector<std::string> instantiations_for(const Variant& variant, const Input& input,
                                            const std::vector<std::string>& instantiations) {
  std::vector<std::string> own;
  for (const std::string& expression : instantiations) {
    if (provider_of(variant, expression) == &input) own.push_back(expression);
  }
  return own;
}

}  // namespace anysm::spec
