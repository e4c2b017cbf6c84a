#include "jit/settings.hpp"

#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::jit {
namespace {

class SettingReader {
 public:
  explicit SettingReader(const Overrides& overrides) : overrides_(overrides) {}

  std::optional<std::string> text(const char* name) {
    const auto found = overrides_.find(name);
    if (found == overrides_.end()) return variable(name);
    used_.insert(name);
    return found->second.empty() ? variable(name) : found->second;
  }

  bool flag(const char* name) {
    const std::string value = base::to_lower(base::trim(text(name).value_or("0")));
    if (value == "1" || value == "on" || value == "true" || value == "yes") return true;
    if (value == "0" || value == "off" || value == "false" || value == "no") return false;
    throw bad_value(name, "use 1 or 0");
  }

  unsigned number(const char* name) {
    const auto value = base::parse_unsigned(base::trim(text(name).value_or("0")));
    if (!value || *value > 1'000'000) throw bad_value(name, "use a whole number");
    return static_cast<unsigned>(*value);
  }

  base::Error bad_value(const char* name, const char* fix) {
    return {ANYSM_ERROR_INVALID_ARGUMENT,
            base::format("{} cannot be '{}'", name, text(name).value_or("")), fix};
  }

  void refuse_unused() const {
    for (const auto& item : overrides_) {
      if (used_.contains(item.first)) continue;
      throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                        base::format("'{}' is not a setting", item.first),
                        "use a name from docs/settings.md, such as ANYSM_CACHE_DIR");
    }
  }

 private:
  // Most are unset, and one pass through the environment says which.
  std::optional<std::string> variable(const char* name) const {
    const bool may_be_set = base::on_windows() || ours_.find(name) != std::string::npos;
    return may_be_set ? base::env(name) : std::nullopt;
  }

  const std::string ours_ = base::variables_starting("ANYSM_");
  const Overrides& overrides_;
  std::set<std::string> used_;
};

}  // namespace

Settings Settings::read(const Overrides& overrides) {
  SettingReader reader(overrides);
  Settings settings;
  settings.cache =
      cache::Options::from_environment([&](const char* name) { return reader.text(name); });
  settings.search = cuda::Search::named(reader.text("ANYSM_TOOLKITS").value_or(""));
  settings.log_level = base::log_level_named(reader.text("ANYSM_LOG").value_or(""));
  if (settings.log_level == ANYSM_LOG_DEFAULT && overrides.contains("ANYSM_LOG")) {
    throw reader.bad_value("ANYSM_LOG", "use debug, info, warning, error or off");
  }
  if (const auto text = reader.text("ANYSM_MAX_ARCH")) {
    settings.max_arch = arch::try_parse_sm(*text);
    if (!settings.max_arch)
      throw reader.bad_value("ANYSM_MAX_ARCH", "write it like sm_61, or unset it");
  }
  for (const std::string& name : base::split(reader.text("ANYSM_SAFE_KERNELS").value_or(""), ";"))
    settings.safe_kernels.emplace_back(base::trim(name));
  settings.cache_only = reader.flag("ANYSM_CACHE_ONLY");
  settings.record_folder = base::expand_home(reader.text("ANYSM_RECORD").value_or(""));
  settings.jobs = reader.number("ANYSM_JOBS");
  settings.time_limit_seconds = reader.number("ANYSM_COMPILE_TIMEOUT");
  reader.refuse_unused();
  return settings;
}

HookSettings HookSettings::read() {
  const Overrides none;
  SettingReader reader(none);
  return {reader.flag("ANYSM_ASSUME_SAFE"), reader.flag("ANYSM_REPORT"),
          PresentSetting::parse(reader.text("ANYSM_PRESENT").value_or(""))};
}

arch::Target Settings::target_named(std::string_view sm, std::string_view driver) const {
  arch::Target target{.sm = arch::parse_sm(sm), .driver_name = std::string(driver)};
  if (!driver.empty()) target.driver = arch::parse_driver(driver);
  if (max_arch) target.limit_to(*max_arch);
  return target;
}

}  // namespace anysm::jit
