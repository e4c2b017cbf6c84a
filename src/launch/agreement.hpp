#pragma once

#include <string_view>

#include "launch/parameter_type.hpp"

// Compares the outputs of two candidates of the tuner's.
namespace anysm::launch {

/// Whether two outputs hold the same numbers. Reals may differ by `tolerance` times the sum of the
/// expected one's magnitude and the mean magnitude; 0 chooses one that suits the type.
bool outputs_agree(std::string_view expected, std::string_view actual, Element element,
                   double tolerance);

}  // namespace anysm::launch
