#pragma once

#include <cstdint>
#include <string_view>

// The names by which rules use what the passes of supports.cpp provide.
namespace anysm::ptx {

/// What to add to a parameter's address to get the generic one of its copy.
inline constexpr std::string_view kParameterShift = "%anysm_shift";

inline constexpr std::string_view kReservedMemory = "anysm_reserved_shared";
/// Cooperative groups use the last 288 of these.
inline constexpr uint64_t kReservedSharedBytes = 352;

}  // namespace anysm::ptx
