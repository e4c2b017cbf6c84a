#include "fleet/fleet_module.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/strings.hpp"
#include "jit/advice.hpp"
#include "spec/names.hpp"

namespace anysm::fleet {
namespace {

std::vector<std::shared_ptr<const spec::Package>> packages_of(
    const std::shared_ptr<const spec::Package>& plain, const std::vector<std::string>& names,
    Lookup lookup) {
  const std::vector<std::string>& own = plain->summary().instantiations;
  std::set<std::string> all(own.begin(), own.end());
  for (const std::string& name : names) all.insert(spec::normal_name(name));
  if (!plain->summary().has_source || all.size() == own.size()) return {plain};

  std::vector<std::vector<std::string>> lists;
  if (lookup != Lookup::each) lists.emplace_back(all.begin(), all.end());
  if (lookup != Lookup::listed) {
    for (const std::string& name : all) {
      if (spec::needs_instantiating(plain->summary(), name)) lists.push_back({name});
    }
    lists.push_back(own);  // where a program that lists nothing finds its other kernels
  }
  lists.erase(std::unique(lists.begin(), lists.end()), lists.end());
  std::vector<std::shared_ptr<const spec::Package>> packages;
  packages.reserve(lists.size());
  for (const auto& list : lists) packages.push_back(std::make_shared<spec::Package>(plain, list));
  return packages;
}

}  // namespace

size_t FleetModule::part_count() const {
  return std::max<size_t>(packages.size() + (built_file ? built_file->images().size() : 0), 1);
}

FleetModule open_fleet_module(std::string label, spec::Spec spec, Lookup lookup) {
  FleetModule opened{std::move(label)};
  try {
    const std::vector<std::string> names = std::exchange(spec.instantiations, {});
    const spec::Resolved resolved = spec::resolve(spec);
    opened.packages = packages_of(resolved.package, names, lookup);
    for (const spec::Defines& defines : spec::all_defines(resolved.choices)) {
      spec.tuned = defines;
      const auto tuned = spec::resolve(spec).package;
      if (tuned->summary() == resolved.package->summary()) continue;
      for (auto& package : packages_of(tuned, names, lookup)) {
        opened.packages.push_back(std::move(package));
        ++opened.tuned_count;
      }
    }
  } catch (const base::Error& error) {
    if (error.code() == ANYSM_ERROR_INVALID_ARGUMENT) throw;
    opened = {opened.label, {}, error};
  }
  return opened;
}

void require_working_driver(const arch::Target& target) {
  const arch::DriverRange drivers = arch::drivers_for(target.sm);
  const arch::Cuda driver = target.driver.value_or(drivers.last.value_or(drivers.first));
  if (drivers.last && driver > *drivers.last) {
    const int last = arch::driver_branch(*drivers.last);
    throw base::Error(ANYSM_ERROR_DRIVER_MISMATCH,
                      base::format("NVIDIA's drivers after {} do not support this GPU", last),
                      base::format("install driver {} on that machine", last));
  }
  if (driver < drivers.first && drivers.first > arch::kOldestDriver) {
    throw base::Error(
        ANYSM_ERROR_DRIVER_TOO_OLD,
        base::format("this GPU needs driver {} or newer", arch::driver_branch(drivers.first)),
        "update the NVIDIA driver");
  }
  if (driver < arch::kOldestDriver && (target.driver || drivers.last)) {
    throw base::Error(
        ANYSM_ERROR_DRIVER_TOO_OLD,
        base::format("anysm needs driver {} or newer", arch::driver_branch(arch::kOldestDriver)),
        drivers.contains(arch::kOldestDriver) ? "update the NVIDIA driver" : "use a newer GPU");
  }
}

void require_buildable(const FleetModule& module, const arch::Target& target) {
  if (module.unreadable) throw base::Error(*module.unreadable);
  require_working_driver(target);
  if (!module.built_file) return;
  const BuiltFile& file = *module.built_file;
  const int runtime = file.contents().runtime_major;
  const std::optional<arch::Cuda> driver =
      target.driver ? target.driver : arch::drivers_for(target.sm).last;
  const auto fix = [&] { return jit::advice_for_build({runtime, 0}, target, file.is_nvidias()); };
  if (driver && runtime > driver->major) {
    throw base::Error(
        ANYSM_ERROR_DRIVER_TOO_OLD,
        base::format("'{}' is linked with the runtime of CUDA {}, which needs driver {}",
                     file.contents().name, runtime, arch::driver_branch({runtime, 0})),
        fix());
  }
  // Some of them still have a few modules for GPUs that their release has dropped.
  if (file.is_nvidias() && runtime > arch::last_major_with(target.sm).value_or(runtime)) {
    throw base::Error(ANYSM_ERROR_UNSUPPORTED,
                      base::format("'{}' is from CUDA {}", file.contents().name, runtime), fix());
  }
}

}  // namespace anysm::fleet
