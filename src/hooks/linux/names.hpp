#pragma once

// What the small libraries that bring the hooks in agree on. tools/cmake/Hooks.cmake makes them.
namespace anysm::hooks {

inline constexpr const char* kDriverName = "libcuda.so.1";
/// What the front library depends on. The auditor knows where each is.
inline constexpr const char* kHooksName = "libanysm_driver_hooks.so";
inline constexpr const char* kRealDriverName = "libanysm_real_driver.so";
/// The auditor marks the real driver's path with this, so that no other copy of it replaces that
/// again, and the loader does not take it for the front's, which it knows by the plain path.
inline constexpr const char* kMark = "/././";
/// Beside libanysm_audit.so and libanysm_hooks.so.
inline constexpr const char* kPrivateFolder = "anysm";

}  // namespace anysm::hooks
