#include "cuda/binary/fatbin.hpp"

#include <lz4.h>

#include <algorithm>
#include <climits>
#include <functional>

#include "base/compress.hpp"
#include "base/elf.hpp"
#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/strings.hpp"

// NVIDIA does not document the format. This is what its tools write:
//   fatbin = magic (4 bytes) version (2) header size (2) size of the members (8) member*
//   member = at 0 kind (2), 4 header size (4), 8 padded payload size (8), 16 packed size (4),
//            20 place of the options (4), 24 minor and major version (2, 2), 28 SM (4),
//            40 flags (8), 56 unpacked size (8); the payload follows the header
//   options = offset in the header (4) size (4)
// A member of kind 256 is a group. In place of options it has a count (4) and a size (4), and then
// a header for each of its parts, which has the part's offset at 4 and its size at 8.
namespace anysm::cuda {
namespace {

using base::read_integer;

constexpr std::string_view kFatbinStart("\x50\xed\x55\xba\x01\x00\x10\x00", 8);
constexpr size_t kFatbinHeaderSize = 16;
constexpr size_t kMemberHeaderSize = 64;
constexpr uint16_t kGroupKind = 256;
constexpr uint16_t kMemberVersion = 0x101;
constexpr uint64_t kLinux64Flags = 0x11;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kOneSmFlag = 0x100000;
constexpr uint64_t kFamilyFlag = 0x200000;

base::Error damaged_fatbin(const base::Error& error, std::string_view name) {
  return {error.code(), base::format("the fatbin '{}' {}", name, error.cause()),
          "copy or build it again"};
}

MemberKind member_kind(uint16_t number) {
  if (number == 1) return MemberKind::ptx;
  if (number == 2) return MemberKind::cubin;
  return number == 8 ? MemberKind::ltoir : MemberKind::other;
}

// What a member's header and that of a group's part have in common.
void describe_member(std::string_view header, FatbinMember& member) {
  member.kind = member_kind(read_integer<uint16_t>(header, 0));
  member.isa = {read_integer<uint16_t>(header, 26), read_integer<uint16_t>(header, 24)};
  member.sm = {read_integer<uint16_t>(header, 28)};
  const auto flags = read_integer<uint64_t>(header, 40);
  if ((flags & kOneSmFlag) != 0) member.sm.suffix = 'a';
  if ((flags & kFamilyFlag) != 0) member.sm.suffix = 'f';
  const auto options = read_integer<uint32_t>(header, 20);
  member.options = member.kind != MemberKind::ptx || options == 0
                       ? std::string_view()
                       : base::slice(header, read_integer<uint32_t>(header, options),
                                     read_integer<uint32_t>(header, uint64_t{options} + 4));
}

// A part's header does not say how long it is, so the next one is known by how it starts.
void add_group(std::string_view header, FatbinMember member, std::vector<FatbinMember>& members) {
  const uint64_t list = read_integer<uint32_t>(header, 20);
  std::string_view parts =
      base::slice(header, list + 8, read_integer<uint32_t>(header, list + 4) - 8);
  member.is_in_group = true;
  member.size = 0;
  for (auto left = read_integer<uint32_t>(header, list); left > 0; --left) {
    const size_t end = member.offset + member.size;
    while (read_integer<uint16_t>(parts, 2) != kMemberVersion ||
           read_integer<uint32_t>(parts, 4) - end >= kMemberHeaderSize) {
      parts = base::slice(parts, 8, parts.size() - 8);
    }
    describe_member(parts, member);
    member.offset = read_integer<uint32_t>(parts, 4);
    member.size = read_integer<uint32_t>(parts, 8);
    members.push_back(member);
    parts = base::slice(parts, kMemberHeaderSize, parts.size() - kMemberHeaderSize);
  }
}

void take_entry(std::string_view& rest, std::vector<FatbinMember>& members) {
  const std::string_view header = base::slice(rest, 0, read_integer<uint32_t>(rest, 4));
  FatbinMember member;
  describe_member(header, member);
  member.payload = base::slice(rest, header.size(), read_integer<uint64_t>(header, 8));
  member.entry = rest.substr(0, header.size() + member.payload.size());
  member.unpacked_size = member.payload.size();
  rest.remove_prefix(member.entry.size());

  const auto flags = read_integer<uint64_t>(header, 40);
  if ((flags & (kLz4Flag | kZstdFlag)) != 0) {
    member.packing = (flags & kLz4Flag) != 0 ? Packing::lz4 : Packing::zstd;
    member.payload = base::slice(member.payload, 0, read_integer<uint32_t>(header, 16));
    member.unpacked_size = read_integer<uint64_t>(header, 56);
  }
  member.size = member.unpacked_size;
  if (read_integer<uint16_t>(header, 0) == kGroupKind) return add_group(header, member, members);
  members.push_back(member);
}

template <class Integer>
void write_integer(std::string& bytes, size_t offset, Integer value) {
  std::memcpy(bytes.data() + offset, &value, sizeof value);
}

std::string unpack_lz4(std::string_view packed, size_t size) {
  // LZ4 cannot pack more than this, so a larger claim is damage and gets no memory.
  constexpr size_t kHighestRatio = 256;
  if (packed.size() <= INT_MAX && size <= INT_MAX && size / kHighestRatio <= packed.size()) {
    std::string out(size, '\0');
    const int room = static_cast<int>(size);
    if (LZ4_decompress_safe(packed.data(), out.data(), static_cast<int>(packed.size()), room) ==
        room)
      return out;
  }
  throw base::Error(ANYSM_ERROR_BAD_INPUT, "has a damaged member");
}

std::string unpack_member(const FatbinMember& member) {
  if (member.unpacked_size > base::kMaxFileSize) {
    throw base::Error(ANYSM_ERROR_LIMIT, base::format("has a member over the limit of {} MiB",
                                                      base::kMaxFileSize >> 20));
  }
  if (member.packing == Packing::none) return std::string(member.payload);
  if (member.packing == Packing::lz4) return unpack_lz4(member.payload, member.unpacked_size);
  try {
    return base::decompress(member.payload, member.unpacked_size);
  } catch (const base::Error&) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, "has a member that cannot be unpacked");
  }
}

template <class Accepts>
std::vector<std::string_view> search_fatbins(std::string_view bytes,
                                             const std::function<void()>& after_reading,
                                             Accepts accepts) {
  constexpr size_t kWindow = 16 << 20;
  std::vector<std::string_view> fatbins;
  for (size_t at = 0, window_end = kWindow; at < bytes.size();) {
    // The second byte of the magic number is far rarer than the first, so it is quicker to find.
    const size_t second =
        bytes.substr(0, window_end + kFatbinStart.size()).find(kFatbinStart.substr(1), at + 1);
    if (second == std::string_view::npos) {
      at = window_end;
    } else if (const std::string_view start = bytes.substr(second - 1);
               start.starts_with(kFatbinStart) && accepts(start)) {
      at = second - 1 + fatbins.emplace_back(start.substr(0, fatbin_size(start))).size();
    } else {
      at = second;
    }
    if (at < window_end) continue;
    window_end = at + kWindow;
    if (after_reading) after_reading();
  }
  return fatbins;
}

}  // namespace

BinaryKind sniff(std::string_view bytes) {
  constexpr uint16_t kCudaMachine = 190;
  if (bytes.starts_with("\x50\xed\x55\xba")) return BinaryKind::fatbin;
  // NVIDIA's wrapper, and bare LLVM bitcode.
  if (bytes.starts_with("\xed\x43\x4e\x7f") || bytes.starts_with("BC\xc0\xde")) {
    return BinaryKind::ltoir;
  }
  const bool is_elf = bytes.starts_with("\177ELF") && bytes.size() >= 20;
  return is_elf && read_integer<uint16_t>(bytes, 18) == kCudaMachine ? BinaryKind::cubin
                                                                     : BinaryKind::none;
}

size_t fatbin_size(std::string_view head) {
  return read_integer<uint16_t>(head, 6) + read_integer<uint64_t>(head, 8);
}

std::vector<FatbinMember> read_fatbin(std::string_view bytes, std::string_view name) {
  if (sniff(bytes) != BinaryKind::fatbin) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("'{}' is not a fatbin", name),
                      "check that it is the right file");
  }
  try {
    std::string_view rest =
        base::slice(bytes, read_integer<uint16_t>(bytes, 6), read_integer<uint64_t>(bytes, 8));
    std::vector<FatbinMember> members;
    while (!rest.empty()) take_entry(rest, members);
    return members;
  } catch (const base::Error& error) {
    throw damaged_fatbin(error, name);
  }
}

std::vector<std::string_view> find_fatbins(std::string_view bytes, std::string_view name,
                                           const std::function<void()>& after_reading) {
  return search_fatbins(bytes, after_reading, [&](std::string_view start) {
    read_fatbin(start, name);
    return true;
  });
}

std::vector<std::string_view> find_fatbins_in_data(std::string_view bytes,
                                                   const std::function<void()>& after_reading) {
  return search_fatbins(bytes, after_reading, [](std::string_view start) {
    try {
      const std::vector<FatbinMember> members = read_fatbin(start, "");
      return !members.empty() && read_integer<uint16_t>(members[0].entry, 2) == kMemberVersion;
    } catch (const base::Error&) {
      return false;
    }
  });
}

// That of groups is taken to be the driver of the first release that writes them.
arch::Cuda FatbinMember::lowest_driver() const {
  if (is_in_group) return {13, 4};
  return packing == Packing::zstd ? arch::Cuda{12, 4} : arch::Cuda{};
}

std::string MemberReader::extract(const FatbinMember& member) {
  try {
    if (!member.is_in_group || group_ != member.payload.data()) {
      group_ = nullptr;
      unpacked_ = unpack_member(member);
      if (unpacked_.size() != member.unpacked_size) {
        throw base::Error(ANYSM_ERROR_BAD_INPUT, "has a member of the wrong size");
      }
      if (member.is_in_group) group_ = member.payload.data();
    }
    std::string bytes = member.is_in_group
                            ? std::string(base::slice(unpacked_, member.offset, member.size))
                            : std::move(unpacked_);
    if (member.kind == MemberKind::ptx) bytes.erase(bytes.find_last_not_of('\0') + 1);
    return bytes;
  } catch (const base::Error& error) {
    throw damaged_fatbin(error, name_);
  }
}

std::string fatbin_entry(MemberKind kind, arch::Sm sm, arch::Isa isa, std::string_view code,
                         std::string_view options) {
  const bool is_ptx = kind == MemberKind::ptx;
  if (!is_ptx) isa = {1, read_integer<uint8_t>(code, 8)};
  const uint64_t padded_size = (code.size() / 8 + 1) * 8;  // PTX ends with a NUL
  std::string entry(kMemberHeaderSize, '\0');
  if (!options.empty()) {
    constexpr uint32_t kOptionsAt = kMemberHeaderSize + 8;
    entry.resize(kOptionsAt);
    write_integer<uint32_t>(entry, 20, kMemberHeaderSize);
    write_integer(entry, kMemberHeaderSize, kOptionsAt);
    write_integer(entry, kMemberHeaderSize + 4, static_cast<uint32_t>(options.size()));
    entry.append(options).append(8 - options.size() % 8, '\0');
  }
  write_integer<uint16_t>(entry, 0, is_ptx ? 1 : 2);
  write_integer(entry, 2, kMemberVersion);
  write_integer(entry, 4, static_cast<uint32_t>(entry.size()));
  write_integer(entry, 8, padded_size);
  write_integer(entry, 24, static_cast<uint32_t>(isa.major << 16 | isa.minor));
  write_integer(entry, 28, static_cast<uint32_t>(sm.number));
  const uint64_t suffix = sm.suffix == 'a' ? kOneSmFlag : sm.suffix == 'f' ? kFamilyFlag : 0;
  write_integer(entry, 40, kLinux64Flags | suffix);
  return entry.append(code).append(padded_size - code.size(), '\0');
}

std::string write_fatbin(std::string_view entries) {
  std::string fatbin(kFatbinStart);
  fatbin.resize(kFatbinHeaderSize);
  write_integer<uint64_t>(fatbin, 8, entries.size());
  return fatbin.append(entries);
}

}  // namespace anysm::cuda
