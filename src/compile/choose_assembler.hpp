#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "compile/build_context.hpp"
#include "compile/result/built_module.hpp"
#include "ptx/fit.hpp"
#include "spec/options.hpp"

// The last step of a choice: which assembler gets some PTX. Assemblers read different ISAs, so this
// is also where the PTX is fitted, once for each ISA that has to be tried.
namespace anysm::compile {

/// How far a build may depart from the code as written. Each allows what the earlier ones do.
enum class Leeway {
  as_written,
  lowered,
  partial,    // some kernels may be refused
  no_kernel,  // all may be
};
inline constexpr std::array kLeeways{Leeway::as_written, Leeway::lowered, Leeway::partial,
                                     Leeway::no_kernel};

struct Assembler {
  const cuda::Tool* tool = nullptr;  // null for the driver
  arch::Isa isa{};
  Compiler compiler{};
};

/// PTX, the part of it that is wanted, and how.
struct PtxJob {
  /// For the context's target.
  ptx::Goal goal(const BuildContext& context, arch::Isa isa) const;

  std::shared_ptr<const ptx::Module> module;
  ptx::Selection selection;
  spec::BuildFlags flags;
  spec::AssemblerOptions options;
  /// Whether a header that fits is first taken on trust. A tool must be there to reject it.
  bool may_trust_header = false;
  /// If it is set, there is no other: the PTX goes to a link, or is the result itself.
  std::optional<Assembler> only{};
  std::vector<const ptx::Module*> linked{};  // as in ptx::Goal
};

class AssemblerChoice;

/// Fitted PTX, and the assembler that is to get it.
struct PtxPlan {
  const PtxJob* job;
  Assembler assembler;
  std::shared_ptr<const ptx::Fitted> fitted;
  bool rests_on_header = false;
  AssemblerChoice* choice = nullptr;  // that gave it
};

/// Why an assembler gave no code.
struct Setback {
  enum Kind {
    unsuited,  // it is not the one for this job
    rejected,  // it blames the PTX
    failed,
  };
  Kind kind = unsuited;
  std::optional<base::Error> error{};
};

class AssemblerChoice {
 public:
  AssemblerChoice(PtxJob job, BuildContext& context) : job_(std::move(job)), context_(context) {}

  /// The first assembler for which the PTX fits within the leeway. Throws as ptx::fit() does.
  Attempt<PtxPlan> best(Leeway leeway);
  /// Has best() pass over that plan from now on.
  void rule_out(const PtxPlan& plan, const Setback& setback);

 private:
  /// What the tools have made of the PTX so far.
  struct Setbacks {
    bool allow(const Assembler& assembler) const;

    std::vector<const cuda::Tool*> out;
    std::optional<base::Error> rejection;
    arch::Cuda rejected_by;
    std::optional<base::Error> failure;  // of a tool that had started on it
  };

  std::vector<Assembler> assemblers(Leeway leeway) const;
  std::optional<base::Error> obstacle(const ptx::Fitted& fitted, Leeway leeway) const;

  PtxJob job_;
  BuildContext& context_;
  // Both by whether the header was taken on trust.
  std::array<std::map<arch::Isa, std::shared_ptr<const ptx::Fitted>>, 2> fits_;
  std::array<Setbacks, 2> setbacks_;
};

}  // namespace anysm::compile
