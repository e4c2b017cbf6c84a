#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arch/target.hpp"
#include "base/error.hpp"
#include "ptx/launch_needs.hpp"

// What is known of one kernel of a built module.
namespace anysm::compile {

struct KernelParameter {
  std::string name;     // where it has one of its own
  uint64_t offset = 0;  // from a cubin, which does not record `alignment`
  uint64_t size = 0;
  uint64_t alignment = 0;   // from PTX
  bool is_float = false;    // known to be a float or a double
  bool is_integer = false;  // known to be an integer or a pointer
};

struct KernelInfo {
  std::string symbol;
  std::string name;  // as name_of_symbol gives it; empty if that is the symbol
  std::vector<KernelParameter> parameters{};
  size_t group = 0;
  std::vector<std::string> rules{};
  std::optional<base::Error> refusal{};  // why it cannot run on this target

  /// `refusal`, or else what stands in the way although the code was built. A cubin serves several
  /// drivers, so the entry cannot record that.
  std::optional<base::Error> obstacle_on(const arch::Target& target) const;
  const std::string& display_name() const { return name.empty() ? symbol : name; }
};

/// What fitting its PTX to the target did to a kernel.
struct KernelOutcome {
  std::string symbol;
  std::vector<std::string> rules{};
  std::optional<base::Error> refusal{};
  ptx::LaunchNeeds needs{};
};

}  // namespace anysm::compile
