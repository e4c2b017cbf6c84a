#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace anysm::base {

/// Owns a file descriptor, or a handle of Windows, which has 32 significant bits.
/// For use inside src/base/os only.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }
  /// These return false and leave errno set on failure.
  bool write_all(std::string_view bytes) const;
  /// Appends what is left to read, but stops once `out` is longer than `limit`.
  bool read_all(std::string& out, size_t limit, size_t expected_size = 0) const;
  /// Replaces `out`, with fewer than `size` bytes where the file ends. Unlike read_all, it spends
  /// no call on seeing the end.
  bool read_up_to(std::string& out, size_t size) const;
  bool close();

 private:
  /// 0 at the end, and negative on failure.
  int64_t read_some(char* into, size_t size) const;

  int number_;
};

}  // namespace anysm::base
