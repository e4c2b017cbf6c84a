#include "jit/entry/keys.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace anysm::jit {
namespace {

// A change to any field of a key loses the caches that earlier releases have warmed, which must go
// on serving. To retire entries, raise kGeneration instead.
constexpr const char* kPlanField = "1";
constexpr const char* kLoweringField = "1.1";
// That of the first release's standard headers, which stands for every later release's too.
constexpr const char* kFirstHeadersDigest =
    "8156c9c070380ae39328a50aebe60816c844facc1c12a6bf6095e9be270d14b5";
constexpr int kOldestSlot = 11;
constexpr int kNewestSlotWithoutDriver = 14;
constexpr size_t kUsualSlots = 6;

}  // namespace

cache::Key module_key(const spec::Summary& summary) {
  cache::Key key;
  key.add("plan", kPlanField);
  key.add("lowering", kLoweringField);
  if (summary.has_source) key.add("standard headers", kFirstHeadersDigest);
  for (const spec::Ingredient& ingredient : summary.ingredients)
    key.add(ingredient.tag, ingredient.digest);
  for (const std::string& name : summary.instantiations) key.add("instantiation", name);
  key.add("flags", std::to_string(spec::flag_bits(summary.flags)));
  return key;
}

cache::Key request_key(cache::Key module, const arch::Target& target) {
  module.add("target", arch::Sm{arch::canonical_number(target.sm), target.sm.suffix}.name());
  if (target.ceiling) module.add("max arch", target.ceiling->name());
  return module;
}

cache::Key slot_key(cache::Key request, std::string_view slot) {
  request.add("slot", slot);
  return request;
}

cache::Key binary_key(cache::Key slot, const std::vector<size_t>& groups) {
  std::string list;
  for (const size_t group : groups) {
    if (!list.empty()) list += ',';
    list += std::to_string(group);
  }
  slot.add("groups", list);
  return slot;
}

bool needs_driver(const compile::BuiltModule& built) {
  const bool has_ptx = std::any_of(
      built.binaries.begin(), built.binaries.end(),
      [](const compile::Binary& binary) { return binary.kind == compile::Binary::Kind::ptx; });
  return has_ptx || (built.split && built.compiler.kind == compile::Compiler::driver);
}

std::string slot_of(const compile::BuiltModule& built) {
  if (needs_driver(built)) return "ptx";
  return base::format("cuda{}", std::max(built.lowest_driver.major, kOldestSlot));
}

std::string own_ptx_slot(const arch::Target& target) {
  return "ptx" + std::to_string(target.driver ? target.driver->major : kNewestSlotWithoutDriver);
}

std::vector<std::string> slots_for(const arch::Target& target) {
  std::vector<std::string> slots;
  const int newest = target.driver ? target.driver->major : kNewestSlotWithoutDriver;
  slots.reserve(kUsualSlots);
  for (int major = std::max(newest, kOldestSlot); major >= kOldestSlot; --major) {
    slots.push_back("cuda" + std::to_string(major));
  }
  slots.push_back(own_ptx_slot(target));
  slots.emplace_back("ptx");
  return slots;
}

}  // namespace anysm::jit
