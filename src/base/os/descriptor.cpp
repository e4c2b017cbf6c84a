#include "base/os/descriptor.hpp"

#include <algorithm>

namespace anysm::base {

bool Descriptor::read_all(std::string& out, size_t limit, size_t expected_size) const {
  size_t used = out.size();
  out.resize(used + expected_size + 1);  // one spare byte, so that the end is seen without growing
  int64_t count = 0;
  while (used <= limit) {
    if (used == out.size()) out.resize(used + std::clamp<size_t>(used, 4096, size_t{1} << 24));
    count = read_some(out.data() + used, out.size() - used);
    if (count <= 0) break;
    used += static_cast<size_t>(count);
  }
  out.resize(used);
  return count >= 0;
}

bool Descriptor::read_up_to(std::string& out, size_t size) const {
  out.resize(size);
  size_t used = 0;
  while (used < size) {
    const int64_t count = read_some(out.data() + used, size - used);
    if (count == 0) break;
    if (count < 0) return false;
    used += static_cast<size_t>(count);
  }
  out.resize(used);
  return true;
}

}  // namespace anysm::base
