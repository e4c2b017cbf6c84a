#include "ptx/prepare.hpp"

#include <algorithm>
#include <map>

#include "base/strings.hpp"
#include "ptx/ir/function.hpp"
#include "ptx/judge.hpp"
#include "ptx/passes/rules/addresses.hpp"

namespace anysm::ptx {
namespace {

class Preparer {
 public:
  Preparer(const Index& index, const Goal& goal, const Selection& selection)
      : index_(index), selection_(selection), judge_(index, goal) {}

  Prepared run() {
    choose_kernels();
    choose_others();
    keep_symbols();
    keep_traps();
    keep_unowned();
    keep_strings();
    write();
    return std::move(result_);
  }

 private:
  void choose_kernels() {
    for (const size_t kernel : std::set(selection_.kernels.begin(), selection_.kernels.end())) {
      const SymbolId id = index_.kernel_symbols.at(kernel);
      if (const std::optional<Obstacle> obstacle = judge_.obstacle({&id, 1})) {
        result_.refused.push_back({kernel, refusal(index_, judge_.limits().goal(), *obstacle, id)});
        continue;
      }
      result_.kernels.push_back(kernel);
      roots_.push_back(id);
      needs_.merge(judge_.limits().admit(judge_.shared_memory(id)).value_or(Needs{}));
    }
  }

  void choose_others() {
    std::vector<SymbolId> wanted = selection_.exports ? index_.linkable() : std::vector<SymbolId>{};
    for (const size_t variable : selection_.variables) {
      wanted.push_back(index_.variable_symbols.at(variable));
    }
    if (!add_sound_roots(wanted)) result_.refused_export = judge_.outcome(wanted).error;
    keeps_debug_ = index_.has_debug_sections && judge_.limits().keeps_debug_sections() &&
                   result_.kernels.size() == index_.kernels.size();
    if (!keeps_debug_ && !index_.is_indivisible) return;
    wanted.clear();
    for (SymbolId id = 0; id < index_.symbols.size(); ++id) {
      const Symbol& symbol = index_.symbols[id];
      if (symbol.kind != Symbol::kernel || !symbol.is_defined) wanted.push_back(id);
    }
    keeps_debug_ = keeps_debug_ && !judge_.obstacle(wanted);
    if (keeps_debug_ || index_.is_indivisible) add_sound_roots(wanted);
  }

  // False if any had to be left out.
  bool add_sound_roots(const std::vector<SymbolId>& ids) {
    const bool are_all_sound = !judge_.obstacle(ids);
    for (const SymbolId& id : ids) {
      if (are_all_sound || !judge_.obstacle({&id, 1})) roots_.push_back(id);
    }
    return are_all_sound;
  }

  void keep(std::span<const PieceId> pieces, const Fit& fit) {
    for (size_t i = 0; i < pieces.size(); ++i) kept_[pieces[i]] = fit.texts[i];
    needs_.merge(fit.needs);
    rules_.insert(fit.rules.begin(), fit.rules.end());
    strings_.insert(fit.strings.begin(), fit.strings.end());
    result_.needs_subroutines |= fit.needs_subroutines;
  }

  void keep_symbols() {
    for (const SymbolId id : index_.reach(roots_)) keep(index_.symbols[id].pieces, judge_.fit(id));
  }

  void keep_traps() {
    for (const size_t kernel : selection_.traps) {
      const Symbol& symbol = index_.symbols[index_.kernel_symbols.at(kernel)];
      const char* const linkage = symbol.linkage == Symbol::visible ? ".visible "
                                  : symbol.linkage == Symbol::weak  ? ".weak "
                                                                    : "";
      kept_[symbol.pieces.back()] = linkage + trap_kernel(index_.kernels[kernel]);
    }
  }

  void keep_plain(PieceId id) { kept_[id] = plain_text(index_.pieces[id].text); }

  void keep_unowned() {
    const bool keeps_lines = !judge_.limits().goal().drop_line_info;
    for (const PieceId& id : index_.unowned_pieces) {
      const Piece::Kind kind = index_.pieces[id].kind;
      if (kind == Piece::other) keep({&id, 1}, fit_pieces(index_, judge_.limits(), {&id, 1}));
      if ((kind == Piece::file && keeps_lines) || (kind == Piece::debug && keeps_debug_) ||
          (kind == Piece::strings && (keeps_debug_ || !strings_.empty()))) {
        keep_plain(id);
      }
    }
  }

  void keep_strings() {
    bool keeps_all = keeps_debug_;
    for (const std::string& name : strings_) {
      const auto found = index_.string_ids.find(name);
      keeps_all |= found == index_.string_ids.end();  // an offset may lead to any of them
      if (!keeps_all) keep_plain(found->second);
    }
    if (!keeps_all) return;
    for (const auto& string : index_.string_ids) keep_plain(string.second);
  }

  void write_header() {
    const Header header = judge_.limits().header_for(needs_);
    result_.target = header.target;
    result_.isa = header.isa;
    // The index starts with these two pieces.
    kept_[0] = ".version " + header.isa.text();
    kept_[1] = ".target " + header.target.name();
    for (const std::string_view option : index_.target_options) {
      if (option != "debug" || keeps_debug_) kept_[1] += base::format(", {}", option);
    }
  }

  void write() {
    write_header();
    if (rules_.contains(kReservedMemoryRule)) {
      const auto first_function = std::find_if(kept_.begin(), kept_.end(), [&](const auto& kept) {
        return index_.pieces[kept.first].kind == Piece::function;
      });
      first_function->second.insert(0, reserved_memory_declaration());
    }
    std::string& text = result_.text;
    uint32_t output_line = 1;
    uint32_t input_line = 1;
    for (const auto& [id, piece_text] : kept_) {
      const uint32_t start = index_.pieces[id].line;
      const uint32_t gap = start - input_line;
      const uint32_t line_ends = selection_.keep_lines ? gap : std::min(gap, 1U);
      text.append(gap == 0 && !text.empty() ? " " : "").append(line_ends, '\n').append(piece_text);
      output_line += line_ends;
      if (line_ends != gap) result_.line_jumps.push_back({output_line, start});
      const uint32_t inner_lines = count_lines(piece_text);
      output_line += inner_lines;
      input_line = start + inner_lines;
    }
    text += '\n';
    result_.rules.assign(rules_.begin(), rules_.end());
  }

  const Index& index_;
  const Selection& selection_;
  Judge judge_;
  std::vector<SymbolId> roots_;
  bool keeps_debug_ = false;
  Needs needs_;
  std::set<std::string_view> rules_;
  std::set<std::string> strings_;
  std::map<PieceId, std::string> kept_;
  Prepared result_;
};

}  // namespace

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

Prepared prepare(const Module& module, const Goal& goal, const Selection& selection) {
  return Preparer(module.index(), goal, selection).run();
}

}  // namespace anysm::ptx
