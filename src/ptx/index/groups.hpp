#pragma once

#include <vector>

#include "ptx/index/module.hpp"

// Finds which kernels of a module can be compiled apart from the others.
namespace anysm::ptx {

/// Kernels that must be compiled together: they share state, pass function pointers, or one
/// launches another.
struct Group {
  std::vector<size_t> kernels;    // indices into Module::kernels(), ascending
  std::vector<size_t> variables;  // its state: indices into Module::variables(), ascending
  /// The bytes of PTX that it reaches. Code that several groups reach counts for the first.
  size_t size = 0;
};

/// Each kernel and each state variable is in exactly one group. Groups are in the order of their
/// first kernels. State that no kernel reaches makes a last group with no kernels, so a module with
/// neither kernels nor state has no group at all. A module with debug sections is one group.
std::vector<Group> groups(const Module& module);

}  // namespace anysm::ptx
