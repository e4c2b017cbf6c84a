#pragma once

#include "ptx/index/index.hpp"
#include "ptx/index/lexer.hpp"

// The first lines of a module.
namespace anysm::ptx {

/// Reads `.version`, `.target` and `.address_size` into the index, or says why the text is no PTX.
void read_preamble(Lexer& lexer, Index& index);

}  // namespace anysm::ptx
