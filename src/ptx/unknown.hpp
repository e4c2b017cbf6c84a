#pragma once

#include <optional>

#include "ptx/survey/lowest.hpp"

namespace anysm::ptx {

/// The first instruction that the table of requirements does not know, with all its modifiers.
std::optional<Cause> first_unknown_instruction(const Module& module);

}  // namespace anysm::ptx
