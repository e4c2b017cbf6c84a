#pragma once

#include <string>

#include "base/strings.hpp"
#include "ptx/ir/function.hpp"

namespace anysm::test {

/// An instruction, parsed as the last of a device function that has these registers.
class OneInstruction {
 public:
  explicit OneInstruction(std::string_view text)
      : module_(
            ptx::Module::parse(base::format(".version 8.8 .target sm_50 .func f() {{ .reg .pred p, "
                                            "%p<9>; .reg .b32 %r<9>; .reg .b64 %rd<9>;\n{}{} }}",
                                            text, text.ends_with(';') ? "" : ";"),
                               "k.ptx")),
        function(module_.index(), module_.index().pieces.back(), mnemonics_) {}

  const ptx::Statement& statement() const { return function.statements().end()[-2]; }
  const ptx::Instruction* operator->() const { return &statement().instruction; }

 private:
  ptx::Module module_;
  ptx::Mnemonics mnemonics_;

 public:
  ptx::Function function;
};

}  // namespace anysm::test
