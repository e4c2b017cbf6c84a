#include "ptx/module_writer.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace anysm::ptx {

void ModuleWriter::keep_trap(size_t kernel) {
  const Symbol& symbol = index_.symbols[index_.kernel_symbols.at(kernel)];
  const char* const linkage = symbol.linkage == Symbol::visible ? ".visible "
                              : symbol.linkage == Symbol::weak  ? ".weak "
                                                                : "";
  keep(symbol.pieces.back(), linkage + trap_kernel(index_.kernels[kernel]));
}

void ModuleWriter::add(const Report& report) {
  all_.header.merge(report.header);
  all_.declarations.insert(report.declarations.begin(), report.declarations.end());
  all_.strings.insert(report.strings.begin(), report.strings.end());
  all_.needs_subroutines |= report.needs_subroutines;
  all_.has_unknown_instruction |= report.has_unknown_instruction;
}

void ModuleWriter::keep_line_info(bool keeps_debug) {
  const auto keep_plain = [&](PieceId id) { keep(id, plain_text(index_.pieces[id].text)); };
  for (const PieceId id : index_.unowned_pieces) {
    const Piece::Kind kind = index_.pieces[id].kind;
    if ((kind == Piece::file && !limits_.goal().drop_line_info) ||
        (kind == Piece::debug && keeps_debug) ||
        (kind == Piece::strings && (keeps_debug || !all_.strings.empty()))) {
      keep_plain(id);
    }
  }
  bool keeps_all = keeps_debug;
  for (const std::string& name : all_.strings) {
    const auto found = index_.string_ids.find(name);
    keeps_all |= found == index_.string_ids.end();  // an offset may lead to any of them
    if (!keeps_all) keep_plain(found->second);
  }
  if (!keeps_all) return;
  for (const auto& string : index_.string_ids) keep_plain(string.second);
}

void ModuleWriter::write(bool keeps_debug, bool keeps_lines, Fitted& fitted) {
  keep_line_info(keeps_debug);
  const Header header = limits_.header_for(all_.header);
  fitted.target = header.target;
  fitted.isa = header.isa;
  fitted.needs_subroutines = all_.needs_subroutines;
  fitted.is_all_known = !all_.has_unknown_instruction;
  // The index starts with these two pieces.
  kept_[0] = ".version " + header.isa.text();
  kept_[1] = ".target " + header.target.name();
  for (const std::string_view option : index_.target_options) {
    if (option != "debug" || keeps_debug) kept_[1] += base::format(", {}", option);
  }

  std::string& text = fitted.text;
  uint32_t output_line = 1;
  uint32_t input_line = 1;
  for (auto& [id, piece_text] : kept_) {
    const uint32_t start = index_.pieces[id].line;
    const uint32_t gap = start - input_line;
    const uint32_t line_ends = keeps_lines ? gap : std::min(gap, 1U);
    text.append(gap == 0 && !text.empty() ? " " : "").append(line_ends, '\n');
    if (index_.pieces[id].kind == Piece::function) {
      for (const std::string& declaration : std::exchange(all_.declarations, {}))
        text.append(declaration).append(" ");
    }
    output_line += line_ends;
    if (line_ends != gap) fitted.line_jumps.push_back({output_line, start});
    const uint32_t inner_lines = count_lines(piece_text);
    output_line += inner_lines;
    input_line = start + inner_lines;
    text += std::exchange(piece_text, {});
  }
  text += '\n';
}

uint32_t Fitted::input_line(uint32_t output_line) const {
  const auto after = std::ranges::upper_bound(line_jumps, output_line, {}, &LineJump::output);
  if (after == line_jumps.begin()) return output_line;
  return std::prev(after)->input + (output_line - std::prev(after)->output);
}

std::string trap_kernel(const Kernel& kernel) {
  constexpr uint64_t kMostParameterBytes = 4096;  // on every GPU; a launch may give more
  std::vector<std::string> parameters;
  uint64_t end = 0;
  for (const Parameter& parameter : kernel.parameters) {
    const uint64_t alignment = std::max<uint64_t>(parameter.alignment, 1);
    end = (end + alignment - 1) / alignment * alignment + parameter.size;
    if (end > kMostParameterBytes) break;
    parameters.push_back(base::format(".param .align {} .b8 {}_param_{}[{}]", alignment,
                                      kernel.name, parameters.size(), parameter.size));
  }
  return base::format(".entry {}({}) {{ trap; }}", kernel.name, base::join(parameters, ", "));
}

}  // namespace anysm::ptx
