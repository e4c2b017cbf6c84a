#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ptx/ir/function.hpp"

// Two rules need more than the instruction's own line. Whoever uses one must add what it needs.
namespace anysm::ptx {

inline constexpr std::string_view kParameterRule = "cvta.param";
/// What that rule needs at the start of the kernel's body, on one line.
std::string copy_of_parameters(const Code& kernel);

inline constexpr std::string_view kReservedMemoryRule = "reserved shared memory";
/// Cooperative groups use the last 288 of these.
inline constexpr uint64_t kReservedSharedBytes = 352;
/// What that rule needs at module scope.
std::string reserved_memory_declaration();

}  // namespace anysm::ptx
