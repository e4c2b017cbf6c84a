#pragma once

#include <memory_resource>

#include "ptx/ir/names.hpp"

// The grammar of an instruction and its operands. Only Function uses it.
namespace anysm::ptx {

/// Fills in all but the requirement. It never fails: what is malformed is left for the assembler to
/// report.
Instruction parse_instruction(const Statement& statement, Mnemonics& mnemonics, Names& names,
                              std::pmr::memory_resource& memory);

}  // namespace anysm::ptx
