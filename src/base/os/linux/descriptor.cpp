#include "base/os/descriptor.hpp"

#include <unistd.h>

#include <cerrno>

namespace anysm::base {

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

int64_t Descriptor::read_some(char* into, size_t size) const {
  ssize_t count = 0;
  do {
    count = ::read(number_, into, size);
  } while (count < 0 && errno == EINTR);
  return count;
}

bool Descriptor::close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

}  // namespace anysm::base
