#include "base/os/descriptor.hpp"

#include <algorithm>

#include "base/os/windows/win32.hpp"

namespace anysm::base {
namespace {

DWORD size_of_one_call(size_t size) { return static_cast<DWORD>(std::min<size_t>(size, 16 << 20)); }

}  // namespace

bool Descriptor::write_all(std::string_view bytes) const {
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    const DWORD size = size_of_one_call(bytes.size());
    if (!succeeded(WriteFile(handle_of(*this), bytes.data(), size, &written, nullptr)))
      return false;
  }
  return true;
}

int64_t Descriptor::read_some(char* into, size_t size) const {
  DWORD count = 0;
  const bool has_read = ReadFile(handle_of(*this), into, size_of_one_call(size), &count, nullptr);
  return succeeded(has_read || GetLastError() == ERROR_BROKEN_PIPE) ? int64_t{count} : -1;
}

bool Descriptor::close() {
  return number_ < 0 || succeeded(CloseHandle(LongToHandle(std::exchange(number_, -1))));
}

}  // namespace anysm::base
