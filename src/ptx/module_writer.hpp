#pragma once

#include <map>
#include <string>

#include "ptx/fit.hpp"
#include "ptx/passes/passes.hpp"

// The last step of fit(): puts the pieces that were kept together in the module's order, with the
// header, the line information and the declarations that they need.
namespace anysm::ptx {

class ModuleWriter {
 public:
  ModuleWriter(const Index& index, const Limits& limits) : index_(index), limits_(limits) {}

  /// `text` has no more lines than the piece.
  void keep(PieceId piece, std::string text) { kept_[piece] = std::move(text); }
  void keep_trap(size_t kernel);
  /// Of a symbol that was kept.
  void add(const Report& report);
  /// Sets the text, the header and the line map.
  void write(bool keeps_debug, bool keeps_lines, Fitted& fitted);

 private:
  void keep_line_info(bool keeps_debug);

  const Index& index_;
  const Limits& limits_;
  std::map<PieceId, std::string> kept_;
  Report all_;
};

}  // namespace anysm::ptx
