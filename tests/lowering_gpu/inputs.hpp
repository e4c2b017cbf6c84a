#pragma once

#include "lowering/forms/forms.hpp"

namespace anysm::test {

/// The same values on every run.
const Workload& workload_of(Inputs kind);

}  // namespace anysm::test
