#include "cuda/driver/driver.hpp"

#include <atomic>
#include <mutex>

#include "base/error.hpp"
#include "base/os/lifetime.hpp"
#include "base/os/platform.hpp"
#include "base/os/shared_library.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::cuda {
namespace {

base::Error driver_too_old(const Driver& driver, std::string_view symptom) {
  return {ANYSM_ERROR_DRIVER_TOO_OLD,
          base::format("the NVIDIA driver ({}) is too old: {}", driver.path(), symptom),
          base::format("install driver {} or newer", arch::driver_branch(arch::kOldestDriver))};
}

}  // namespace

const char* driver_file_name() { return base::on_windows() ? "nvcuda.dll" : "libcuda.so.1"; }

Driver Driver::open(const std::string& library_name) {
  std::string why_not;
  const auto library = base::SharedLibrary::open(library_name, why_not);
  if (!library) {
    throw base::Error(ANYSM_ERROR_NO_DRIVER,
                      base::format("no NVIDIA driver was found: {}", why_not),
                      "install the NVIDIA driver; start a container with --gpus all");
  }
  Driver driver;
  driver.library = library;
#define ANYSM_BIND(member, symbol, parameters) \
  if (!library->bind(driver.member, #symbol)) throw driver_too_old(driver, "it lacks " #symbol);
  ANYSM_DRIVER_FUNCTIONS(ANYSM_BIND)
#undef ANYSM_BIND
#define ANYSM_BIND(member, symbol, parameters) library->bind(driver.member, #symbol);
  ANYSM_NEWER_DRIVER_FUNCTIONS(ANYSM_BIND)
#undef ANYSM_BIND
#define ANYSM_BIND(member, symbol, parameters) driver.member = {library, #symbol};
  ANYSM_RARE_DRIVER_FUNCTIONS(ANYSM_BIND)
#undef ANYSM_BIND

  // Under the hooks, the file that this code is linked into may be told of another GPU.
  if (void* truthful = library->symbol("anysm_hooks_real_attribute"))
    driver.device_get_attribute = reinterpret_cast<decltype(driver.device_get_attribute)>(truthful);
  driver.forks_at_start = base::fork_count();
  driver.check(driver.init(0), "start the NVIDIA driver");
  int version = 0;
  driver.check(driver.driver_get_version(&version), "read the driver's version");
  driver.version = {version / 1000, version % 1000 / 10};
  if (driver.version.major < 12) driver.library_load = nullptr;
  if (driver.version < arch::kOldestDriver) {
    throw driver_too_old(driver, "it is for CUDA " + driver.version.text());
  }
  return driver;
}

const Driver& Driver::get() {
  // Never freed, since a host's static destructors may still reach it.
  static std::atomic<const Driver*> shared;
  static std::mutex opening;
  const Driver* driver = shared.load(std::memory_order_acquire);
  if (driver == nullptr) {
    const std::lock_guard lock(opening);
    if (shared == nullptr) {
      shared = new Driver(open(driver_file_name()));
      base::watch_for_exit();  // after cuInit, so that we learn of the exit before the driver does
    }
    driver = shared;
  }
  if (driver->forks_at_start != base::fork_count()) driver->fail(kNotInitialized, "use the GPU");
  return *driver;
}

bool Driver::usable() const {
  return !base::exit_has_begun() && forks_at_start == base::fork_count();
}

std::string Driver::path() const { return library ? library->path() : ""; }

std::string Driver::version_name() const {
  constexpr std::string_view kPrefix = "libcuda.so.";
  const std::string name = base::file_name(base::real_path(path()));
  if (!name.starts_with(kPrefix)) return "";
  const std::string number = name.substr(kPrefix.size());
  return number.size() >= 5 && arch::try_parse_driver(number) ? number : "";
}

}  // namespace anysm::cuda
