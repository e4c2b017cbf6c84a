#include "array.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <unordered_map>

namespace trace {
namespace {

// All that this JIT needs of anysm. The map saves loading a kernel twice in this process; anysm's
// cache saves compiling it in the next.
void run(const Node& root, Output output, Buffer& out) {
  static std::unordered_map<std::string, anysm::UntypedKernel> kernels;
  const Program program = generate(root, output);
  auto found = kernels.find(program.ptx);
  if (found == kernels.end()) {
    const anysm::UntypedKernel kernel = jit().load_ptx(program.ptx).untyped_kernel("evaluate");
    found = kernels.emplace(program.ptx, kernel).first;
  }
  uint32_t size = root.size;
  std::vector<void*> arguments = {&size, out.argument()};
  for (Buffer* input : program.inputs) arguments.push_back(input->argument());
  found->second.launch_with(anysm::cover(size), arguments.data());
}

std::string move_of(float constant) {
  uint32_t bits = 0;
  std::memcpy(&bits, &constant, sizeof bits);
  char line[32];
  std::snprintf(line, sizeof line, "mov.f32 $0, 0f%08X", bits);
  return line;
}

}  // namespace

const anysm::Runtime& jit() {
  static const anysm::Runtime runtime;
  return runtime;
}

Array::Array(uint32_t size, std::string ptx, std::vector<std::shared_ptr<Node>> operands)
    : node_(std::make_shared<Node>(Node{size, std::move(ptx), std::move(operands), nullptr})) {
  if (size == 0) throw std::invalid_argument("an array cannot be empty");
}

Array::Array(float constant) : Array(1, move_of(constant), {}) {}

Array::Array(const std::vector<float>& values)
    : Array(static_cast<uint32_t>(values.size()), "", {}) {
  node_->buffer = std::make_shared<Buffer>(values);
}

Array Array::range(uint32_t size) {
  return size == 1 ? Array(0.0F) : Array(size, "cvt.rn.f32.u32 $0, %i", {});
}

Array Array::binary(const std::string& opcode, const Array& a, const Array& b) {
  const auto [smaller, larger] = std::minmax(a.node_->size, b.node_->size);
  if (smaller != 1 && smaller != larger) throw std::invalid_argument("the arrays' sizes differ");
  return {larger, opcode + ".f32 $0, $1, $2", {a.node_, b.node_}};
}

std::vector<float> Array::read() const {
  if (!node_->buffer) {
    auto out = std::make_shared<Buffer>(node_->size);
    run(*node_, Output::store, *out);
    node_->buffer = std::move(out);
    node_->operands.clear();
  }
  return node_->buffer->read();
}

float Array::sum() const {
  Buffer total(std::vector<float>{0});
  run(*node_, Output::sum, total);
  return total.read()[0];
}

}  // namespace trace
