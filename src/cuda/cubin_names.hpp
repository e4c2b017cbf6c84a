#pragma once

#include <cstdint>
#include <string_view>

// What a symbol's lowered name tells about it.
namespace anysm::cuda {

/// Whether the driver defines it when a module is loaded: vprintf, malloc and their kin.
bool is_provided_by_driver(std::string_view name);
/// See CubinVariable::is_user_state. True when in doubt.
bool is_user_state(std::string_view name, uint64_t size);

}  // namespace anysm::cuda
