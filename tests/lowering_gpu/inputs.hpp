#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "lowering/forms/forms.hpp"

namespace anysm::test {

/// The 32 bytes that a thread has in each array.
using Record = std::array<uint64_t, 4>;

struct Workload {
  std::vector<Record> inputs;
  std::vector<Record> memory;
  /// Threads in a block; each block still has kFormBlock records.
  unsigned block = kFormBlock;
};

/// The same values on every run.
const Workload& workload_of(Inputs kind);

}  // namespace anysm::test
