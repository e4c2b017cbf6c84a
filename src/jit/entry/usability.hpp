#pragma once

#include "compile/result/built_module.hpp"
#include "jit/entry/built_with.hpp"
#include "spec/package.hpp"

// The one place that decides whether a cache entry with the right key may be used.
namespace anysm::jit {

enum class Purpose {
  run,
  compile,  // PTX for the driver will not do
  warm,     // entries are for other machines, and from the best tools of this one
};

/// Who is looking for an entry.
struct Asker {
  Runtime& runtime;
  const spec::Package& package;
  const arch::Target& target;
  Purpose purpose;
};

enum class Use {
  yes,
  no,
  /// No; but its compiler is still installed, so it is somebody else's and should stay.
  other_compiler,
  /// Build anew, and use it only if that comes out worse or not at all. It is of an older
  /// generation, or was warmed for machines that cannot compile, and this may turn out to be such.
  unless_bettered,
};

Use usability(const compile::BuiltModule& built, const BuiltWith& with, const Asker& asker);
Use usability(const compile::Binary& binary, const BuiltWith& with, const Asker& asker);

/// For Use::unless_bettered: whether what was built here is less than the entry.
bool is_worse(const compile::BuiltModule& built, const compile::BuiltModule& entry);
bool is_worse(const compile::Binary& built, const compile::Binary& entry);

}  // namespace anysm::jit
