#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compile/branches.hpp"
#include "compile/choose_assembler.hpp"
#include "ptx/index/groups.hpp"

// The one place that decides what a module is built from: the variant, the form of each input, the
// SM for its source, and the assembler. Launches, `compile`, `lower`, `check` and `embed` all get
// their answer here. It compiles source and fits PTX to learn what can run, and assembles nothing.
namespace anysm::compile {

struct Plan {
  enum Route {
    separate,  // each object becomes a binary
    split,     // its one object is PTX that is built a group at a time
    linked,
  };

  bool imitates_tensor_cores() const;
  bool rests_on_header() const;

  size_t variant = 0;
  Branches branches;
  Route route = separate;
  /// One for each object; nothing for one that is not PTX.
  std::vector<std::optional<PtxPlan>> ptx{};
  std::vector<std::vector<ptx::Group>> groups{};  // likewise, unless they are linked
  Assembler linker{};
  /// Why the variant's better forms are not used, and why each earlier variant is not.
  std::vector<base::Error> other_forms{};
  std::vector<std::string> passed_over{};
};

class Chooser {
 public:
  /// With `may_split`, shipped PTX with several groups is not fitted further than the choice needs.
  Chooser(const spec::ResolvedSpec& spec, bool may_split, BuildContext& context);

  /// The first variant that runs as written, or else the first that can be lowered, or else the
  /// first of which some kernels run. The error has each variant, why it was rejected, and what
  /// would fix it. Nothing is compiled or fitted twice, however often this is called.
  Attempt<Plan> best();
  /// Has best() pass over a plan whose link has failed.
  void rule_out_link(const Plan& plan, const base::Error& error);

 private:
  /// Why a variant's forms were rejected; the most telling first.
  struct Rejections {
    std::vector<base::Error> errors;
    size_t telling = 0;
  };

  std::optional<Plan> plan_variant(size_t variant, Leeway leeway);
  Attempt<Plan> plan_objects(size_t variant, std::span<ObjectMaker* const> makers,
                             const Objects& objects, Leeway leeway);
  Attempt<PtxPlan> plan_ptx(const Object& object, const Plan& plan, bool is_last_resort,
                            Leeway leeway);
  void reject(size_t variant, const base::Error& error, bool is_telling);
  base::Error nothing_runs() const;

  const spec::ResolvedSpec& spec_;
  bool may_split_;
  BuildContext& context_;
  std::vector<std::vector<std::deque<ObjectMaker>>> makers_;  // by variant and input, best first
  std::vector<Rejections> rejections_;                        // by variant
  std::map<std::tuple<const Object*, Plan::Route, bool, std::vector<const ptx::Module*>>,
           AssemblerChoice>
      assemblers_;
  std::map<std::pair<Objects, bool>, base::Error> failed_links_;  // by Plan::rests_on_header()
  std::map<Objects, base::Error> failed_tools_;
};

/// The forms of an input that a build for the context may use, best first.
std::vector<const spec::InputForm*> usable_forms(const spec::Input& input,
                                                 const spec::BuildFlags& flags,
                                                 const BuildContext& context);

}  // namespace anysm::compile
