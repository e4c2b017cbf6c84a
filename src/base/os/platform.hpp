#pragma once

#include <cstdint>

namespace anysm::base {

/// Each has an ABI of its own, which device code follows too: they differ in the size of `long` and
/// `wchar_t`, the sign of `char`, the layout of bit-fields and the names of templates' instances.
enum class Platform : uint8_t { linux_x86_64, linux_aarch64, windows_x64 };

Platform host_platform();
inline bool on_windows() { return host_platform() == Platform::windows_x64; }

/// Packages and keys hold these names.
inline const char* platform_name(Platform platform) {
  if (platform == Platform::windows_x64) return "windows-x64";
  return platform == Platform::linux_aarch64 ? "linux-aarch64" : "linux-x86_64";
}

}  // namespace anysm::base
