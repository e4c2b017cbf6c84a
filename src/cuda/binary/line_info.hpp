#pragma once

#include <optional>
#include <string>
#include <string_view>

// With -lineinfo, ptxas copies its PTX into the cubin for profilers, without comments and line
// numbers. Triton always passes that option.
namespace anysm::cuda {

/// That PTX as an entry for write_fatbin, with the options that ptxas recorded. Nothing if the
/// cubin has none, is damaged, or may hold code that did not come from that text, as after a link.
std::optional<std::string> ptx_entry_in(std::string_view cubin);

/// A quick test that may also hold for a cubin that has none.
bool may_hold_ptx(std::string_view cubin);

}  // namespace anysm::cuda
