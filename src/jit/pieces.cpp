#include "jit/pieces.hpp"

#include <algorithm>
#include <set>

#include "spec/image_package.hpp"

namespace anysm::jit {

Piece whole_piece(const std::shared_ptr<CachedBuild>& build) {
  return {build, build->module().all_groups()};
}

Piece resident_piece(const std::shared_ptr<CachedBuild>& build) {
  std::set<size_t> groups;
  for (const compile::VariableInfo& variable : build->module().variables)
    groups.insert(variable.group);
  if (groups.empty()) return {build->sibling(spec::empty_package()), {0}};
  return {build, {groups.begin(), groups.end()}};
}

bool loads_in_pieces(const CachedBuild& build) {
  return build.module().split && !build.package().summary().flags.always_link &&
         build.target().driver.value_or(arch::Cuda{12}).major >= 12;
}

std::vector<Piece> all_pieces(const std::shared_ptr<CachedBuild>& build, bool also_whole) {
  std::vector<Piece> pieces;
  for (Groups& batch : build->module().batches()) pieces.push_back({build, std::move(batch)});
  if (!build->module().split) return pieces;
  // An unchanged program loads no source.
  const bool is_for_hooks = !build->package().summary().has_source;
  if (pieces.size() > 1 && (also_whole || (is_for_hooks && !loads_in_pieces(*build))))
    pieces.push_back(whole_piece(build));
  if (is_for_hooks && loads_in_pieces(*build)) pieces.push_back(resident_piece(build));
  return pieces;
}

}  // namespace anysm::jit
