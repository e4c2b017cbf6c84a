#pragma once

#include <cstddef>
#include <string>

#include "ptx/index/module.hpp"

// Questions about what a module's code does, for those who choose between several compiles of one
// source.
namespace anysm::ptx {

/// What the world outside a kernel can see of a launch, from least to most.
enum class Work {
  none,    // it is empty, or it only traps or fails an assertion, perhaps after a message
  prints,  // it prints, and ends normally
  writes,  // it may write memory
};

/// Of one of Module::kernels(), with all that it calls. In doubt it is `writes`.
Work work_of(const Module& module, size_t kernel);
/// Whether the work of any kernel is `none`.
bool has_idle_kernel(const Module& module);

/// The instructions that a kernel reaches, without what differs between two compiles of the same
/// code: line information, the numbers that a compiler counts through the whole module, and the SM
/// in the names of CUB's and Thrust's namespaces.
std::string comparable_code(const Module& module, size_t kernel);
/// The same for the whole module, with its exports and variables.
std::string comparable_code(const Module& module);

/// Whether it has a `shfl` or a `vote` without `.sync`, which a target from sm_70 on does not
/// allow.
bool needs_threads_in_step(const Module& module);

}  // namespace anysm::ptx
