#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/sm.hpp"
#include "arch/versions.hpp"

namespace anysm::cuda {

enum class BinaryKind { none, cubin, fatbin, ltoir };

/// By the first bytes alone. Text, and an ELF file for the host, are `none`.
BinaryKind sniff(std::string_view bytes);

enum class MemberKind { ptx, cubin, ltoir, other };
enum class Packing { none, lz4, zstd };

struct FatbinMember {
  MemberKind kind = MemberKind::other;
  arch::Sm sm;
  /// Of PTX. For a cubin the minor number is the version of its ELF layout.
  arch::Isa isa;
  Packing packing = Packing::none;
  // These point into the fatbin.
  std::string_view payload;
  std::string_view entry{};    // the payload with its header
  std::string_view options{};  // for ptxas, as nvcc recorded them with PTX
  size_t unpacked_size = 0;
  /// `nvcc --concat` packs several members as one payload. This is the member's part of that.
  bool is_in_group = false;
  size_t offset = 0;
  size_t size = 0;
  /// PTX that anysm found in a cubin's line information. The driver knows nothing of it.
  bool is_recovered = false;

  /// The first driver that can unpack it.
  arch::Cuda lowest_driver() const;
};

/// The size of the fatbin that starts with these 16 bytes.
size_t fatbin_size(std::string_view head);
/// The members of the fatbin that the bytes start with. Throws Error (bad_input), naming `name`, if
/// it is cut short, damaged or not a fatbin.
std::vector<FatbinMember> read_fatbin(std::string_view bytes, std::string_view name);
/// Each fatbin in the bytes, whatever lies between them. Throws as read_fatbin does.
/// `after_reading` is called each time it has gone through some megabytes.
std::vector<std::string_view> find_fatbins(std::string_view bytes, std::string_view name,
                                           const std::function<void()>& after_reading = {});
/// The same for bytes that may hold anything: what only starts as a fatbin does is passed over.
/// Code that reads or writes fatbins has their first bytes too.
std::vector<std::string_view> find_fatbins_in_data(std::string_view bytes,
                                                   const std::function<void()>& after_reading = {});

/// Unpacks members. A group's payload is unpacked once if they are taken in their order.
class MemberReader {
 public:
  explicit MemberReader(std::string_view name) : name_(name) {}
  /// PTX, without its trailing NULs, or a cubin. Packed LTO-IR is scrambled, and only a linker can
  /// read it, from the whole fatbin. Throws Error (bad_input, limit).
  std::string extract(const FatbinMember& member);

 private:
  std::string_view name_;
  const char* group_ = nullptr;
  std::string unpacked_;
};
inline std::string extract_member(const FatbinMember& member, std::string_view name) {
  return MemberReader(name).extract(member);
}

/// An entry for write_fatbin, which is not packed. `isa` and `options` are those of PTX.
std::string fatbin_entry(MemberKind kind, arch::Sm sm, arch::Isa isa, std::string_view code,
                         std::string_view options = {});
/// From one or more entries, one after the other.
std::string write_fatbin(std::string_view entries);

}  // namespace anysm::cuda
