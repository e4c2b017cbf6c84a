#pragma once

#include <optional>
#include <string>
#include <vector>

#include "build/program.hpp"
#include "cli/workload.hpp"
#include "runtime/engine.hpp"

namespace anysm::cli {

/// How one module would run on one target.
struct Finding {
  build::Verdict verdict = build::Verdict::native;
  std::string reason;
  std::optional<base::Error> obstacle;  // if set, it or one of its kernels cannot run
  std::string variant;
  bool needs_driver = false;  // to compile PTX, or to link
  std::string confirmed_by;   // the assembler that took the code; empty if it rests on tables
  bool cached = false;        // a node finds all of it in the cache
};

/// Does what a node would do, short of loading: looks in the cache, and otherwise builds. It writes
/// to no cache. Thread-safe.
class Checker {
 public:
  Checker(const runtime::Settings& settings, bool nodes_have_toolkit);

  Finding check(const FleetModule& module, const target::Target& target);
  runtime::Workers& workers() { return node_.workers; }

 private:
  Finding check_package(const std::shared_ptr<const build::Package>& package,
                        const target::Target& target);
  Finding describe(const build::Program& program, const std::vector<build::Unit>& units,
                   const target::Target& target) const;
  /// The ptxas that takes this PTX; empty if none can tell. Throws Error if they refuse it.
  std::string confirm(const build::Unit& ptx, const target::Target& target) const;

  runtime::Engine node_;
  std::vector<cuda::Tool> installed_;  // here, whatever the nodes have
};

}  // namespace anysm::cli
