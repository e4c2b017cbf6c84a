#pragma once

#include <anysm/status.h>

#include <map>
#include <optional>
#include <string>

#include "arch/target.hpp"
#include "base/os/system.hpp"
#include "cache/options.hpp"
#include "cuda/find/toolchains.hpp"
#include "jit/presenting.hpp"

// The settings that docs/settings.md lists.
namespace anysm::jit {

/// Values that take the place of environment variables, unless they are empty.
using Overrides = std::map<std::string, std::string, std::less<>>;

struct Settings {
  cache::Options cache;
  cuda::Search search;                            // ANYSM_TOOLKITS
  anysm_log_level log_level = ANYSM_LOG_DEFAULT;  // ANYSM_LOG
  std::optional<arch::Sm> max_arch;               // ANYSM_MAX_ARCH
  std::vector<std::string> safe_kernels;          // ANYSM_SAFE_KERNELS
  bool cache_only = false;                        // ANYSM_CACHE_ONLY
  std::string record_folder;                      // ANYSM_RECORD
  unsigned jobs = 0;                              // ANYSM_JOBS; 0 to suit the machine
  double time_limit_seconds = 0;                  // ANYSM_COMPILE_TIMEOUT; 0 for none

  /// Throws Error (invalid_argument) for a value that would change which code runs if it were
  /// ignored, and for an override that is not a setting.
  static Settings read(const Overrides& overrides = {});

  /// A GPU and, unless that is empty, a driver as users write them, under ANYSM_MAX_ARCH. Throws
  unsigned job_count() const { return jobs != 0 ? jobs : base::usual_job_count(); }
  /// Error (invalid_argument).
  arch::Target target_named(std::string_view sm, std::string_view driver) const;
};

/// What only the hooks read, since an unchanged program cannot say it in its code.
struct HookSettings {
  bool assume_safe = false;  // ANYSM_ASSUME_SAFE
  bool report = false;       // ANYSM_REPORT
  PresentSetting present{};

  /// Throws Error (invalid_argument).
  static HookSettings read();
};

}  // namespace anysm::jit
