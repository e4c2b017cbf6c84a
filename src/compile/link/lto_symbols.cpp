// Finds the symbols that a link with link-time optimisation lacks, which the linker does not
// report.
#include <algorithm>
#include <deque>

#include "compile/link/link.hpp"
#include "cuda/tool_text.hpp"
#include "spec/headers/directives.hpp"

namespace anysm::compile {
namespace {

// An "extern" whose declaration ends with no parameters, and is not of shared memory.
bool declares_extern_variable(std::string_view text) {
  bool is_extern = false;
  bool is_shared = false;
  bool found = false;
  spec::for_each_token(text, [&](std::string_view token, size_t /*offset*/) {
    found |=
        is_extern && !is_shared && (token == ";" || token == "[" || token.starts_with("__align"));
    is_extern = token == "extern" || (is_extern && token != ";" && token != "(" && token != "{");
    is_shared = is_extern && (is_shared || token == "__shared__");
  });
  return found;
}

bool may_hide_imports(const Object* object) {
  const spec::InputForm& form = *object->form;
  if (!object->is_lto_ir() || form.kind != spec::FormKind::source) return false;
  const auto may_import = [](std::string_view text) {
    return cuda::contains(text, "<<<") || declares_extern_variable(text);
  };
  return may_import(form.bytes) ||
         std::any_of(form.headers.begin(), form.headers.end(),
                     [&](const spec::Header& header) { return may_import(header.text); });
}

}  // namespace

std::set<std::string> check_symbols_behind_lto(const Objects& objects, BuildContext& context) {
  if (std::none_of(objects.begin(), objects.end(), may_hide_imports)) return check_symbols(objects);
  std::deque<Object> as_ptx;
  Objects readable = objects;
  for (const Object*& object : readable) {
    if (!object->is_lto_ir() || object->form->kind != spec::FormKind::source) continue;
    std::vector<std::string> names;
    for (const spec::Instance& instance : object->instances) names.push_back(instance.expression);
    CompiledSource compiled =
        SourceCompiler(*object->input, std::move(names), SourceUse::link, context)
            .for_gpu(object->sm.suffix != 0)
            .or_throw();
    object =
        &as_ptx.emplace_back(Object{object->input, object->form,
                                    std::make_shared<ptx::Module>(ptx::Module::parse(
                                        std::move(compiled.code), object->form->name + ".ptx"))});
  }
  return check_symbols(readable);
}

}  // namespace anysm::compile
