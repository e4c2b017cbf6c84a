#include "ptx/fit.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "ptx/ir/directives.hpp"
#include "ptx/module_writer.hpp"
#include "ptx/passes/demands.hpp"

namespace anysm::ptx {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Fitting&);
};

// Thread scheduling is checked before the rules, whose own loops and shuffles are known to be safe.
constexpr Pass kPasses[] = {
    {"parse", [](Fitting& /*fitting*/) {}},
    {"line-info", fit_line_info},
    {"directives", fit_directives},
    {"exits", order_exits},
    {"scheduling", check_scheduling},
    {"reconvergence", reconverge},
    {"checks", add_checks},
    {"rules", apply_rules},
    {"parameters", copy_parameters},
    {"reserved-memory", reserve_shared_memory},
    {"spill-layout", lay_out_spill},
    {"spill", spill},
    {"block-limit", limit_block},
};

constexpr uint64_t kMostStaticSharedBytes = 227 << 10;  // on any GPU

// The reports of a symbol and of all that it reaches.
struct Findings {
  static const Obstacle* worse(const Obstacle* first, const Obstacle* second) {
    return first == nullptr || (second != nullptr && second->kind < first->kind) ? second : first;
  }

  void merge(const Findings& other) {
    obstacle = worse(obstacle, other.obstacle);
    hazard = worse(hazard, other.hazard);
    rules.merge(other.rules);
    launch.merge(other.launch);
  }

  const Obstacle* obstacle = nullptr;
  const Obstacle* hazard = nullptr;
  RuleSet rules{};
  LaunchNeeds launch{};
};

class Fitter {
 public:
  Fitter(const Index& index, const Limits& limits, const Selection& selection)
      : index_(index),
        limits_(limits),
        goal_(limits.goal()),
        selection_(selection),
        unit_(index, goal_.limit, goal_.linked),
        demands_(index, limits, unit_),
        spin_loops_(unit_),
        writer_(index, limits) {}

  Fitted run() {
    const std::set<size_t> kernels(selection_.kernels.begin(), selection_.kernels.end());
    std::vector<SymbolId> library =
        selection_.exports ? index_.linkable() : std::vector<SymbolId>();
    for (const size_t variable : selection_.variables)
      library.push_back(index_.variable_symbols.at(variable));
    bool keeps_debug = !is_twin() && index_.has_debug_sections && limits_.keeps_debug_sections() &&
                       kernels.size() == index_.kernels.size();
    // Debug sections name every symbol, and so may a construct that the index cannot follow.
    std::vector<SymbolId> others;
    for (SymbolId id = 0; (keeps_debug || index_.is_indivisible) && id < index_.symbols.size();
         ++id) {
      if (index_.symbols[id].kind != Symbol::kernel || !index_.symbols[id].is_defined)
        others.push_back(id);
    }

    // A kernel that nothing else names is done at once, so that only one is in memory at a time.
    std::vector<SymbolId> roots;
    for (const size_t kernel : kernels) {
      const SymbolId id = roots.emplace_back(index_.kernel_symbols.at(kernel));
      demands_.add({&id, 1});
      if (!index_.symbols[id].is_named && !is_twin()) run_passes({&id, 1});
    }
    for (const std::vector<SymbolId>* ids : {&library, &others}) {
      demands_.add(*ids);
      roots.insert(roots.end(), ids->begin(), ids->end());
    }
    run_passes(index_.reach(roots));

    for (const size_t kernel : kernels) {
      Outcome& outcome = result_.kernels.emplace_back(judge({&index_.kernel_symbols[kernel], 1}));
      outcome.kernel = kernel;
      outcome.lacks_block_limit = reports_.at(index_.kernel_symbols[kernel]).lacks_block_limit;
      keeps_debug &= !outcome.error;
    }
    result_.library = judge(library);
    keeps_debug = keeps_debug && std::ranges::none_of(others, [&](SymbolId id) {
                    return is_refused(obstacle_of(id));
                  });
    if (keeps_debug || index_.is_indivisible) judge(others);
    finish(keeps_debug);
    return std::move(result_);
  }

 private:
  bool is_twin() const { return goal_.spilling_threads != 0; }

  // Each pass ends for all of them before the next begins, since it may look into a callee.
  void run_passes(std::span<const SymbolId> symbols) {
    std::vector<std::pair<PieceId, Fitting>> all;
    for (const SymbolId id : symbols) {
      const auto [report, is_new] = reports_.try_emplace(id);
      if (!is_new) continue;
      for (const PieceId piece : index_.symbols[id].pieces)
        all.emplace_back(piece, fitting_of(piece, id, report->second));
    }
    for (const Pass& pass : kPasses) {
      for (auto& [piece, fitting] : all) {
        pass.run(fitting);
        if (goal_.after_pass && fitting.has_body)
          goal_.after_pass(pass.name, fitting.code.function);
      }
    }
    for (const auto& [piece, fitting] : all) {
      if (selection_.wants_text) texts_[piece] = print(fitting.code.function);
      unit_.release(piece);
    }
  }

  Fitting fitting_of(PieceId piece, SymbolId id, Report& report) {
    return {unit_.piece(piece),
            index_.pieces[piece].has_body(),
            id,
            limits_,
            demands_.on(id),
            spin_loops_,
            report,
            selection_.is_linked,
            is_twin() ? &spill_layout_ : nullptr};
  }

  void check_shared_memory(SymbolId kernel, Report& report) {
    const std::optional<uint64_t> bytes = demands_.shared_bytes_near_limit(kernel);
    if (!bytes || is_twin()) return;
    LaunchNeeds added;
    for (const SymbolId id : index_.reach({&kernel, 1})) added.merge(reports_.at(id).launch);
    const Requirement requirement = requirement_of_shared(*bytes + added.added_shared_bytes);
    const std::optional<HeaderNeeds> needs = limits_.admit(requirement);
    if (needs && *bytes <= kMostStaticSharedBytes) return report.header.merge(*needs);
    if (limits_.is_proven()) return;
    const Obstacle::Kind lack = kind_of_lack(requirement, goal_.sm);
    report.is_limited_by_isa |= lack == Obstacle::isa && !needs;
    report.launch.must_spill = !selection_.is_linked;
    if (report.launch.must_spill) report.rules.add_spilling();
    const Obstacle::Kind kind = report.launch.must_spill ? Obstacle::lowered : lack;
    report.add({kind,
                requirement,
                kernel,
                index_.pieces[index_.symbols[kernel].pieces.back()].line,
                "its .shared variables",
                {}});
  }

  Findings own_findings(SymbolId id) {
    Report& report = reports_.at(id);
    if (index_.symbols[id].kind == Symbol::kernel && index_.symbols[id].is_defined)
      check_shared_memory(id, report);
    result_.is_limited_by_isa |= report.is_limited_by_isa;
    return {report.obstacle ? &*report.obstacle : nullptr,
            report.hazard ? &*report.hazard : nullptr, report.rules, report.launch};
  }

  const Obstacle* obstacle_of(SymbolId root) {
    const Findings& found = findings_.of(root);
    const bool is_enforced = demands_.of_root(root).checks_scheduling;
    return Findings::worse(found.obstacle, is_enforced ? found.hazard : nullptr);
  }

  bool is_refused(const Obstacle* obstacle) const {
    return obstacle != nullptr && (obstacle->kind != Obstacle::lowered || !goal_.lower);
  }

  // Keeps those of the roots that are not refused.
  Outcome judge(std::span<const SymbolId> roots) {
    Outcome outcome;
    Findings kept;
    for (const SymbolId root : roots) {
      const Obstacle* const obstacle = obstacle_of(root);
      const Findings& found = findings_.of(root);
      if (is_refused(obstacle)) {
        if (outcome.obstacle && outcome.obstacle->kind <= obstacle->kind) continue;
        outcome.obstacle = *obstacle;
        outcome.error = refusal(index_, goal_, *obstacle, root);
        continue;
      }
      if (!found.launch.must_spill) kept_.push_back(root);
      kept.merge(found);
      if (obstacle != nullptr && !result_.why_lowered)
        result_.why_lowered = refusal(index_, goal_, *obstacle, root);
    }
    if (is_twin() && !roots.empty()) {
      kept.rules.add_spilling();
      kept.launch = spill_layout_.needs;
    }
    rules_.merge(kept.rules);
    outcome.verdict = outcome.error        ? Verdict::refused
                      : kept.rules.empty() ? Verdict::as_written
                                           : Verdict::lowered;
    outcome.rules = kept.rules.names();
    outcome.needs = kept.launch;
    return outcome;
  }

  void finish(bool keeps_debug) {
    result_.rules = rules_.names();
    result_.imitates_tensor_cores = rules_.imitates_tensor_cores();
    if (!selection_.wants_text) return;
    for (const SymbolId id : index_.reach(kept_)) {
      for (const PieceId piece : index_.symbols[id].pieces)
        writer_.keep(piece, std::move(texts_.at(piece)));
      writer_.add(reports_.at(id));
    }
    for (const PieceId piece : index_.unowned_pieces) {
      if (index_.pieces[piece].kind != Piece::other) continue;
      Report report;
      Fitting fitting{unit_.piece(piece), false, 0, limits_, {}, spin_loops_, report};
      fit_directives(fitting);
      writer_.keep(piece, print(fitting.code.function));
      writer_.add(report);
    }
    std::vector<size_t> refused = selection_.refused;
    for (const Outcome& outcome : result_.kernels) {
      if (outcome.error) refused.push_back(outcome.kernel);
      if (!outcome.error && outcome.needs.must_spill) writer_.keep_trap(outcome.kernel);
    }
    for (const size_t kernel : refused) {
      if (selection_.leaves_traps) writer_.keep_trap(kernel);
    }
    writer_.write(keeps_debug, selection_.keep_lines, result_);
  }

  const Index& index_;
  const Limits& limits_;
  const Goal& goal_;
  const Selection& selection_;
  Unit unit_;
  DemandFinder demands_;
  SpinLoops spin_loops_;
  SpillLayout spill_layout_;
  std::unordered_map<SymbolId, Report> reports_;
  std::unordered_map<PieceId, std::string> texts_;
  Closure<Findings> findings_{[this](Node id) { return index_.symbols[id].references; },
                              [this](Node id) { return own_findings(id); }};
  std::vector<SymbolId> kept_;
  RuleSet rules_;
  ModuleWriter writer_;
  Fitted result_;
};

}  // namespace

Selection Selection::whole(const Module& module) {
  Selection selection{.kernels = std::vector<size_t>(module.kernels().size()), .keep_lines = true};
  std::iota(selection.kernels.begin(), selection.kernels.end(), 0);
  for (size_t variable = 0; variable < module.variables().size(); ++variable) {
    if (module.variables()[variable].is_state) selection.variables.push_back(variable);
  }
  return selection;
}

Selection Selection::for_linking(const Module& module) {
  Selection selection = whole(module);
  selection.exports = selection.is_linked = true;
  return selection;
}

void Selection::add(const Group& group) {
  kernels.insert(kernels.end(), group.kernels.begin(), group.kernels.end());
  variables.insert(variables.end(), group.variables.begin(), group.variables.end());
}

std::optional<base::Error> Fitted::first_refusal() const {
  const auto first = std::ranges::find(kernels, Verdict::refused, &Outcome::verdict);
  return first != kernels.end() ? first->error : library.error;
}

Fitted fit(const Module& module, const Goal& goal, const Selection& selection) {
  if (!goal.allows_optix) reject_optix(module.index());
  const Limits limits(module.index(), goal);
  if (!limits.is_proven() || selection.wants_text)
    return Fitter(module.index(), limits, selection).run();
  Fitted fitted;
  for (const size_t kernel : std::set(selection.kernels.begin(), selection.kernels.end()))
    fitted.kernels.push_back({kernel});
  return fitted;
}

bool header_fits(const Module& module, const Goal& goal) {
  return Limits(module.index(), goal).is_proven();
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  for (const Pass& pass : kPasses) names.push_back(pass.name);
  return names;
}

}  // namespace anysm::ptx
