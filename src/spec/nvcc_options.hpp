#pragma once

#include <string>
#include <string_view>
#include <vector>

// Options that people copy from a command line of nvcc's. They stay in a module's options as they
// were given, and are turned into NVRTC's when it is run.
namespace anysm::spec {

/// anysm's own option, which makes every standard header empty.
inline constexpr std::string_view kNoStandardHeaders = "--no-standard-headers";

/// Whether it is an option that only nvcc has, with the next word as its value.
bool takes_next_word(std::string_view option);

/// Options as sort_options gives them, without those that only concern host code, the choice of
/// SMs or anysm itself.
std::vector<std::string> options_for_nvrtc(const std::vector<std::string>& options);

}  // namespace anysm::spec
