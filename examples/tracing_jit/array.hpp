// Arrays on the GPU whose arithmetic is recorded, and run as one kernel when a result is needed.
// For one thread.
#pragma once

#include <anysm/anysm.hpp>
#include <memory>
#include <vector>

#include "codegen.hpp"

namespace trace {

class Array {
 public:
  Array(float constant);
  explicit Array(const std::vector<float>& values);
  /// 0, 1, ... size - 1.
  static Array range(uint32_t size);

  /// Runs what was recorded. Later expressions read the result rather than compute it again.
  std::vector<float> read() const;
  float sum() const;

  friend Array operator+(const Array& a, const Array& b) { return binary("add.rn", a, b); }
  friend Array operator-(const Array& a, const Array& b) { return binary("sub.rn", a, b); }
  friend Array operator*(const Array& a, const Array& b) { return binary("mul.rn", a, b); }
  friend Array operator/(const Array& a, const Array& b) { return binary("div.rn", a, b); }
  friend Array max(const Array& a, const Array& b) { return binary("max", a, b); }
  friend Array sqrt(const Array& a) { return {a.node_->size, "sqrt.rn.f32 $0, $1", {a.node_}}; }

 private:
  Array(uint32_t size, std::string ptx, std::vector<std::shared_ptr<Node>> operands);
  static Array binary(const std::string& opcode, const Array& a, const Array& b);

  std::shared_ptr<Node> node_;
};

/// The runtime that builds the kernels.
const anysm::Runtime& jit();

}  // namespace trace
