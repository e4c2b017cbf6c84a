#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "ptx/index/characters.hpp"

// The one table of PTX's opcodes, with what each does. What each form of an opcode needs of the GPU
// is in requirement_rows.cpp. An opcode that is not listed keeps its text, and may do anything.
namespace anysm::ptx {

enum Trait : uint16_t {
  has_no_result = 1,  // its first operand is only read, although that is not an address
  ends_block = 2,
  is_atomic = 4,
  stores = 8,              // to its address
  writes_unseen = 16,      // it may write memory that is neither local nor shared
  pauses = 32,             // a fence or a sleep
  takes_member_mask = 64,  // with `.sync`, as its last operand
  is_barrier = 128,
  is_matrix = 256,      // the whole warp holds its operands together
  may_be_called = 512,  // the assembler turns its exact forms into a call
};

struct OpcodeRow {
  std::string_view names;
  uint16_t traits = 0;
};

inline constexpr OpcodeRow kOpcodeRows[] = {
    {"abs add addc and bfe bfi bfind bmsk brev clmad clz cnot copysign cos cvt dp2a dp4a ex2 fma "
     "fns lg2 lop3 mad mad24 madc max min mov mul mul24 neg not or popc prmt sad selp set setp shf "
     "shl shr sin slct sub subc szext tanh testp xor"},
    {"vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 "
     "vmin4 vset vset2 vset4 vshl vshr vsub vsub2 vsub4"},
    {"div rcp rem rsqrt sqrt", may_be_called},
    {"bra brx", has_no_result | ends_block},
    {"exit ret trap", ends_block},
    {"brkpt call clusterlaunchcontrol griddepcontrol setmaxnreg"},
    {"pmevent stackrestore", has_no_result},
    {"alloca cvta getctarank isspacep mapa stacksave"},
    {"applypriority createpolicy ld ldu prefetch prefetchu"},
    {"istypep suld suq tex tld4 txq"},
    {"st", stores},
    {"cp sured sust", stores | writes_unseen},
    {"atom red", is_atomic | writes_unseen},
    {"discard multimem tensormap", writes_unseen},
    {"fence membar", pauses},
    {"nanosleep", has_no_result | pauses},
    {"bar barrier", is_barrier},
    {"activemask fabric mbarrier tcgen05 wgmma"},
    {"elect match redux shfl vote", takes_member_mask},
    {"ldmatrix mma movmatrix wmma", is_matrix},
    {"stmatrix", is_matrix | stores},
};

struct Opcode {
  uint8_t number = 0;  // its place in the table, from 1; 0 if it is not there
  uint16_t traits = 0;
  std::string_view name{};  // static text
};

inline constexpr auto kOpcodes = [] {
  std::array<Opcode, 192> all{};
  all.fill({0, 0, ""});
  uint8_t count = 0;
  for (const OpcodeRow& row : kOpcodeRows) {
    for (std::string_view names = row.names; !names.empty();) {
      ++count;
      all.at(count) = {count, row.traits, take_word(names)};
    }
  }
  return all;
}();

constexpr Opcode opcode_named(std::string_view name) {
  for (const Opcode& opcode : kOpcodes) {
    if (opcode.name == name) return opcode;
  }
  return {};
}

/// A set that is written as "bra brx". A name that is not in the table does not compile.
class Opcodes {
 public:
  consteval Opcodes(const char* text) {  // NOLINT(google-explicit-constructor)
    for (std::string_view names = text; !names.empty();) {
      const unsigned number = opcode_named(take_word(names)).number;
      if (number == 0) throw std::invalid_argument(text);
      bits_[number / 64] |= uint64_t{1} << number % 64;
    }
  }

  constexpr bool has(const Opcode& opcode) const {
    return (bits_[opcode.number / 64] >> opcode.number % 64 & 1) != 0;
  }

 private:
  std::array<uint64_t, kOpcodes.size() / 64> bits_{};
};

}  // namespace anysm::ptx
