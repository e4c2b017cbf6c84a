#include "cuda/driver/driver_link.hpp"

#include <memory>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::cuda {

JitOptions::JitOptions(const JitSettings& settings) : log_(8192, '\0') {
  add(kJitErrorLog, reinterpret_cast<uintptr_t>(log_.data()));
  add(kJitErrorLogSize, log_.size() - 1);
  if (settings.max_registers != 0) add(kJitMaxRegisters, settings.max_registers);
  if (settings.line_info) add(kJitLineInfo, 1);
  if (settings.debug_info) add(kJitDebugInfo, 1);
}

void JitOptions::add(JitOption name, uintptr_t value) {
  names_.push_back(name);
  values_.push_back(reinterpret_cast<void*>(value));
}

std::string link_with_driver(const Driver& driver, const std::vector<DriverLinkInput>& inputs,
                             const JitSettings& settings) {
  JitOptions options(settings);
  LinkState state = nullptr;
  driver.check(driver.link_create(options.count(), options.names(), options.values(), &state),
               "start the driver's linker");
  const std::unique_ptr<CUlinkState_st, decltype(driver.link_destroy)> owner(state,
                                                                             driver.link_destroy);
  for (const DriverLinkInput& input : inputs) {
    const size_t size = input.bytes.size() + (input.kind == kJitPtx ? 1 : 0);
    const Result added =
        driver.link_add_data(state, input.kind, const_cast<char*>(input.bytes.c_str()), size,
                             input.name.c_str(), 0, nullptr, nullptr);
    if (added != kSuccess)
      driver.fail(added, base::format("compile '{}'", input.name), options.log());
  }
  void* cubin = nullptr;
  size_t size = 0;
  const Result completed = driver.link_complete(state, &cubin, &size);
  const bool is_passing = completed == kOutOfMemory || !driver.usable();
  if (completed != kSuccess && !is_passing && !options.log().empty()) {
    throw base::Error(ANYSM_ERROR_LINK,
                      "the driver's linker failed:\n" + base::indent(options.log(), "  "),
                      "define each symbol in exactly one input");
  }
  driver.check(completed, "link with the driver");
  return {static_cast<const char*>(cubin), size};
}

}  // namespace anysm::cuda
