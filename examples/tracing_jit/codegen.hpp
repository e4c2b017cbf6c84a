// Turns a recorded expression into one kernel. Nothing here knows of anysm, or of the GPU.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "memory.hpp"

namespace trace {

/// A step of an expression: values in memory, or a way to compute them.
struct Node {
  uint32_t size = 1;  // a node of size 1 goes with every element of a larger one
  std::string ptx;    // an instruction; $0 is its result, and $1 to $9 are its operands
  std::vector<std::shared_ptr<Node>> operands;
  std::shared_ptr<Buffer> buffer;
};

enum class Output {
  store,  // out[i] = value
  sum,    // out[0] += value
};

/// The kernel `evaluate(uint32_t size, float* out, const float* inputs...)`, a thread an element.
/// Sizes and addresses are not in the text, so other data needs no other kernel.
struct Program {
  std::string ptx;
  std::vector<Buffer*> inputs;
};

Program generate(const Node& root, Output output);

}  // namespace trace
