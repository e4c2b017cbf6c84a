#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "arch/sm.hpp"
#include "spec/resolved_spec.hpp"

namespace anysm::spec {

/// Where a source's own text may give other code for another SM, because it tests __CUDA_ARCH__ or
/// one of its kin. It is read from the tokens, whatever #if they lie under, so it errs only toward
/// "may differ". NVIDIA's headers do not count: their branches all mean the same.
class ArchTests {
 public:
  /// `toolkit_folders` are searched for the user's headers that are not in the input. An input with
  /// no source may have tested anything.
  explicit ArchTests(const Input& input, const std::vector<std::string>& toolkit_folders = {});

  /// Whether it tests for the features of one SM or family, which only `a` and `f` targets define.
  bool tests_specific_features() const { return is_specific_; }
  /// Whether the source may mean one thing for `a`, and another for `b`.
  bool tell_apart(arch::Sm a, arch::Sm b) const;
  /// One SM for each branch that starts above `sm`, ascending, and then the `f` and `a` targets.
  std::vector<arch::Sm> branches_beyond(arch::Sm sm) const;

 private:
  void read(std::string_view text);
  void read_use(std::span<const std::string_view> tokens, size_t at);

  std::set<std::string, std::less<>> names_{"__CUDA_ARCH__"};  // with the macros that stand for it
  std::set<int> steps_;  // the values of __CUDA_ARCH__ from which on a comparison comes out anew
  bool uses_value_ = false;  // in some other way than to compare it with a number
  bool is_specific_ = false;
};

}  // namespace anysm::spec
