// Finds the symbols that the inputs of a link lack or define twice.
#include <map>
#include <set>

#include "base/strings.hpp"
#include "compile/link/link.hpp"
#include "compile/link/toolkit_libraries.hpp"
#include "compile/source/source_errors.hpp"
#include "spec/names.hpp"

namespace anysm::compile {
namespace {

struct SymbolTable {
  std::vector<std::string_view> strong;  // visible, and not to be repeated
  std::vector<std::string_view> loaded;  // kernels and state, of any linkage
  std::vector<std::string_view> missing;
  std::vector<std::string_view> weak;
};

SymbolTable symbols_of(const cuda::Cubin& cubin) {
  SymbolTable table;
  table.missing.assign(cubin.undefined.begin(), cubin.undefined.end());
  for (const cuda::CubinKernel& kernel : cubin.kernels) {
    (kernel.weak ? table.weak : table.strong).push_back(kernel.name);
    table.loaded.push_back(kernel.name);
  }
  for (const cuda::CubinFunction& function : cubin.functions) {
    if (function.visible && cubin.relocatable)
      (function.weak ? table.weak : table.strong).push_back(function.name);
  }
  for (const cuda::CubinVariable& variable : cubin.variables) {
    if (variable.visible && cubin.relocatable)
      (variable.weak ? table.weak : table.strong).push_back(variable.name);
    if (variable.is_user_state) table.loaded.push_back(variable.name);
  }
  return table;
}

SymbolTable symbols_of(const Object& object) {
  if (object.cubin) return symbols_of(*object.cubin);
  if (!object.ptx) return {};
  SymbolTable table{object.ptx->exports(), {}, object.ptx->imports(), object.ptx->weak_exports()};
  for (const ptx::Kernel& kernel : object.ptx->kernels()) table.loaded.push_back(kernel.name);
  for (const ptx::Variable& variable : object.ptx->variables()) {
    if (variable.is_state) table.loaded.push_back(variable.name);
  }
  return table;
}

std::string quoted_symbol(std::string_view symbol) {
  const std::string declaration = spec::demangle(std::string(symbol));
  return declaration == symbol ? base::format("'{}'", symbol)
                               : base::format("'{}' ({})", declaration, symbol);
}

base::Error undefined_error(std::string_view symbol, const Object& user) {
  constexpr std::string_view kHostOnly = "__host_only::";  // see ptx/include/anysm/host_only.h
  std::string name = spec::name_of_symbol(std::string(symbol));
  if (name.find(kHostOnly) == std::string::npos) {
    return {ANYSM_ERROR_LINK,
            base::format("{} is undefined: '{}' uses it", quoted_symbol(symbol), user.form->name),
            "add the input that defines it, with the same parameters and linkage (extern \"C\")"};
  }
  for (size_t at = 0; (at = name.find(kHostOnly)) != std::string::npos;) {
    name.erase(at, kHostOnly.size());
  }
  return {
      ANYSM_ERROR_LINK,
      base::format("'{}' uses {}, which is for the host: a GPU has none", user.form->name, name),
      kHostCodeFix};
}

}  // namespace

std::set<std::string> check_symbols(const Objects& objects) {
  if (objects.size() == 1 && objects[0]->ptx && objects[0]->ptx->is_self_contained()) return {};
  std::map<std::string_view, const Object*> owners;
  std::set<std::string_view> weak;
  bool all_known = true;
  for (const Object* object : objects) {
    all_known &= object->ptx || object->cubin;
    const SymbolTable table = symbols_of(*object);
    weak.insert(table.weak.begin(), table.weak.end());
    for (const std::string_view symbol : table.strong) {
      const Object* owner = owners.emplace(symbol, object).first->second;
      if (owner == object) continue;
      throw base::Error(ANYSM_ERROR_LINK,
                        base::format("{} is defined twice, in '{}' and in '{}'",
                                     quoted_symbol(symbol), owner->form->name, object->form->name),
                        "define it once, or make the two inputs variants of the module");
    }
  }
  std::set<std::string> of_toolkit;
  for (const Object* object : objects) {
    for (const std::string_view symbol : symbols_of(*object).missing) {
      if (owners.contains(symbol) || weak.contains(symbol)) continue;
      if (is_of_device_runtime(symbol) || is_of_libdevice(symbol)) {
        of_toolkit.emplace(symbol);
      } else if (all_known) {
        throw undefined_error(symbol, *object);
      }
    }
  }
  return of_toolkit;
}

bool need_linking(const Objects& objects) {
  std::set<std::string_view> seen;
  for (const Object* object : objects) {
    if (object->ptx ? !object->ptx->is_self_contained()
                    : !object->cubin || object->cubin->relocatable) {
      return true;
    }
    if (objects.size() == 1) break;
    for (const std::string_view symbol : symbols_of(*object).loaded) {
      if (!seen.insert(symbol).second) return true;
    }
  }
  return false;
}

}  // namespace anysm::compile
