#include "codegen.hpp"

#include <map>
#include <sstream>

namespace trace {
namespace {

// The same on every machine. anysm fits it to the GPU and the driver that it finds.
constexpr const char* kHeader = ".version 6.3\n.target sm_61\n.address_size 64\n\n";

constexpr const char* kPrologue = R"(  .reg .pred %done;
  .reg .u32 %i, %size, %block, %width;
  .reg .u64 %offset, %address;
  ld.param.u32 %size, [size];
  mov.u32 %i, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mad.lo.u32 %i, %block, %width, %i;
  setp.ge.u32 %done, %i, %size;
  @%done ret;
  mul.wide.u32 %offset, %i, 4;
)";

class Writer {
 public:
  // Gives the register that holds the node's value. A node that is used twice is computed once.
  std::string value_of(const Node& node) {
    if (const auto known = registers_.find(&node); known != registers_.end()) return known->second;
    std::vector<std::string> names(1);
    for (const auto& operand : node.operands) names.push_back(value_of(*operand));
    names[0] = "%f" + std::to_string(registers_.size());
    if (node.buffer) {
      point_at("in" + std::to_string(inputs_.size()), node.size > 1);
      inputs_.push_back(node.buffer.get());
    }
    write(node.buffer ? "ld.global.f32 $0, [%address]" : node.ptx, names);
    return registers_[&node] = names[0];
  }

  Program finish(const std::string& result, Output output) {
    const bool store = output == Output::store;
    point_at("out", store);
    write(store ? "st.global.f32 [%address], $0" : "red.global.add.f32 [%address], $0", {result});
    std::ostringstream text;
    text << kHeader << ".visible .entry evaluate(.param .u32 size, .param .u64 out";
    for (size_t i = 0; i < inputs_.size(); ++i) text << ", .param .u64 in" << i;
    text << ") {\n  .reg .f32 %f<" << registers_.size() << ">;\n";
    text << kPrologue << body_ << "  ret;\n}\n";
    return {text.str(), inputs_};
  }

 private:
  void point_at(const std::string& parameter, bool per_thread) {
    write("ld.param.u64 %address, [$0]", {parameter});
    write("cvta.to.global.u64 %address, %address");
    if (per_thread) write("add.u64 %address, %address, %offset");
  }

  void write(std::string line, const std::vector<std::string>& names = {}) {
    for (size_t at = 0; (at = line.find('$', at)) != std::string::npos;) {
      line.replace(at, 2, names.at(line[at + 1] - '0'));
    }
    body_ += "  " + line + ";\n";
  }

  std::map<const Node*, std::string> registers_;
  std::vector<Buffer*> inputs_;
  std::string body_;
};

}  // namespace

Program generate(const Node& root, Output output) {
  Writer writer;
  const std::string result = writer.value_of(root);
  return writer.finish(result, output);
}

}  // namespace trace
