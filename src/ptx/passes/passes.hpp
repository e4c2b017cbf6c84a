#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ptx/analysis/analyses.hpp"
#include "ptx/launch_needs.hpp"
#include "ptx/passes/header.hpp"
#include "ptx/passes/obstacle.hpp"
#include "ptx/passes/rules/lower.hpp"

// What a pass works on, and the passes. Each takes one function, or one declaration at module
// scope. ptx/fit.cpp lists them in their order.
namespace anysm::ptx {

/// What the kernels that reach a function ask of it.
struct Demands {
  bool checks_scheduling = false;
  /// Below sm_70 a 16-bit atomic rewrites its whole word, which in shared memory could undo a store
  /// to the other half.
  bool narrow_stores_are_atomic = false;

  bool operator==(const Demands&) const = default;
};

/// What the passes found in one symbol, and what they ask of the module and of the launch.
struct Report {
  /// Keeps the obstacle if it is worse than the one that there is, or as bad and earlier.
  void add(Obstacle found);

  std::optional<Obstacle> obstacle;
  std::optional<Obstacle> hazard;  // of thread scheduling, which only some kernels care about
  RuleSet rules;
  HeaderNeeds header;
  LaunchNeeds launch;
  std::set<std::string> declarations;  // to stand at module scope, before all functions
  std::set<std::string> strings;       // those that its `.loc` directives name
  /// It has calls, or instructions that the assembler turns into calls.
  bool needs_subroutines = false;
  bool has_unknown_instruction = false;
  bool lacks_block_limit = false;  // as in Outcome
  /// Something was lowered or refused that a newer ISA has on this GPU.
  bool is_limited_by_isa = false;
};

/// Tells which calls lead to a loop or a recursion that spins on memory.
class SpinLoops {
 public:
  struct Found {
    void merge(const Found& other) {
      waits |= other.waits;
      probes |= other.probes;
      polls |= other.polls;
    }
    void repeat() { waits |= polls; }
    bool polls = false;
    bool waits = false;
    bool probes = false;  // as in Wait::is_probe
  };

  explicit SpinLoops(Unit& unit);
  Found reached_by(const Step& call) { return closure_.of(unit_.callee_of(call)); }

 private:
  Unit& unit_;
  Closure<Found> closure_;
};

/// Where a twin has the shared variables and the addresses of the module's variables.
struct SpillLayout {
  static constexpr uint64_t kHeaderBytes = 16;

  /// By a variable's Name in a function, or else by its symbol. Nothing for the dynamic array.
  std::map<std::pair<const Name*, std::string_view>, std::optional<uint64_t>> offsets;
  uint64_t static_end = kHeaderBytes;
  uint64_t alignment = 16;
  LaunchNeeds needs;
};

/// One piece of a symbol on its way through the passes.
struct Fitting {
  /// At one of its statements.
  Obstacle obstacle(Obstacle::Kind kind, const Requirement& requirement, size_t statement,
                    std::string what) const;
  /// True if code with this requirement may stay as it is. The header then gets what that needs.
  bool admit(const Requirement& requirement) const;

  Analysed& code;
  bool has_body;
  SymbolId symbol;
  const Limits& limits;
  Demands demands;
  SpinLoops& spin_loops;
  Report& report;
  bool is_linked = false;
  SpillLayout* spill = nullptr;  // only in a twin
  // From one pass to a later one:
  std::vector<Edit> rerouting{};
  bool has_meetings = false;
  Supports supports{};
};

void fit_line_info(Fitting& fitting);
void fit_directives(Fitting& fitting);
void order_exits(Fitting& fitting);
void check_scheduling(Fitting& fitting);
void reconverge(Fitting& fitting);
void add_checks(Fitting& fitting);
void apply_rules(Fitting& fitting);
void copy_parameters(Fitting& fitting);
void reserve_shared_memory(Fitting& fitting);
void lay_out_spill(Fitting& fitting);
void spill(Fitting& fitting);
void limit_block(Fitting& fitting);

}  // namespace anysm::ptx
