#include "ptx/index/module.hpp"

#include <algorithm>
#include <unordered_set>

#include "arch/symbols.hpp"
#include "base/error.hpp"
#include "base/strings.hpp"
#include "ptx/index/characters.hpp"
#include "ptx/index/index.hpp"

namespace anysm::ptx {
namespace {

std::vector<std::string_view> defined_with(const Index& index, Symbol::Linkage linkage) {
  std::vector<std::string_view> names;
  for (const Symbol& symbol : index.symbols) {
    if (symbol.is_defined && symbol.linkage == linkage) names.push_back(symbol.name);
  }
  return names;
}

bool is_lacking(const Symbol& symbol) {
  return !symbol.is_defined && symbol.space != "shared" &&
         !arch::is_provided_by_driver(symbol.name);
}

std::vector<std::string_view> lacking_from(const Index& index, std::span<const SymbolId> roots) {
  std::vector<std::string_view> names;
  for (const SymbolId id : index.reach(roots)) {
    if (is_lacking(index.symbols[id])) names.push_back(index.symbols[id].name);
  }
  return names;
}

}  // namespace

const Symbol* Index::find(std::string_view symbol) const {
  const auto found = symbol_ids.find(symbol);
  return found == symbol_ids.end() ? nullptr : &symbols[found->second];
}

std::vector<SymbolId> Index::reach(std::span<const SymbolId> roots) const {
  std::vector<SymbolId> reached;
  std::unordered_set<SymbolId> seen;
  const auto add = [&](SymbolId id) {
    if (seen.insert(id).second) reached.push_back(id);
  };
  for (const SymbolId root : roots) add(root);
  for (size_t done = 0; done < reached.size();) {
    for (const SymbolId used : symbols[reached[done++]].references) add(used);
  }
  return reached;
}

std::vector<SymbolId> Index::linkable() const {
  std::vector<SymbolId> ids;
  for (SymbolId id = 0; id < symbols.size(); ++id) {
    const Symbol& symbol = symbols[id];
    if (symbol.kind != Symbol::kernel && symbol.is_defined && symbol.linkage != Symbol::internal) {
      ids.push_back(id);
    }
  }
  return ids;
}

Module Module::parse(std::string text, std::string name, bool is_from_source) {
  if (text.size() > kMaxTextSize) {
    throw base::Error(ANYSM_ERROR_LIMIT,
                      base::format("'{}' has {} bytes of PTX, and the limit is {}", name,
                                   text.size(), kMaxTextSize),
                      "split it into several modules");
  }
  auto index = std::make_unique<Index>();
  index->text = std::move(text);
  index->name = std::move(name);
  index->is_from_source = is_from_source;
  build_index(*index);
  return Module(std::move(index));
}

Module::Module(std::unique_ptr<const Index> index) : index_(std::move(index)) {}
Module::Module(Module&& other) noexcept = default;
Module& Module::operator=(Module&& other) noexcept = default;
Module::~Module() = default;

const std::string& Module::name() const { return index_->name; }
size_t Module::size() const { return index_->text.size(); }
arch::Isa Module::isa() const { return index_->isa; }
arch::Sm Module::target() const { return index_->target; }
const std::vector<Kernel>& Module::kernels() const { return index_->kernels; }
const std::vector<Variable>& Module::variables() const { return index_->variables; }

std::optional<size_t> Module::find_kernel(std::string_view kernel) const {
  const Symbol* const symbol = index_->find(kernel);
  if (symbol == nullptr || symbol->kind != Symbol::kernel || !symbol->is_defined)
    return std::nullopt;
  return symbol->kernel_index;
}

std::vector<std::string_view> Module::exports() const {
  return defined_with(*index_, Symbol::visible);
}
std::vector<std::string_view> Module::weak_exports() const {
  return defined_with(*index_, Symbol::weak);
}

std::vector<std::string_view> Module::imports() const {
  const std::vector<Symbol>& symbols = index_->symbols;
  if (std::none_of(symbols.begin(), symbols.end(), is_lacking)) return {};
  std::vector<SymbolId> roots;
  for (SymbolId id = 0; id < symbols.size(); ++id) {
    const Symbol& symbol = symbols[id];
    const bool is_private = symbol.kind == Symbol::function && symbol.linkage == Symbol::internal;
    if (symbol.is_defined && !is_private) roots.push_back(id);
  }
  return lacking_from(*index_, roots);
}

std::vector<std::string_view> Module::imports_of_kernels() const {
  return lacking_from(*index_, index_->kernel_symbols);
}

}  // namespace anysm::ptx
