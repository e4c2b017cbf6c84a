#include "lowering/forms/tensor_forms.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace anysm::test {
namespace {

void add_dense_forms(std::vector<TensorForm>& forms) {
  for (const char* sum : {"f16", "f32"}) {
    for (const int k : {8, 16}) forms.push_back({"mma", 16, 8, k, sum, "f16", "f16", sum});
    for (const int k : {16, 32}) {
      forms.push_back({"mma", 16, 8, k, sum, "e4m3", "e4m3", sum});
      forms.push_back({"mma", 16, 8, k, sum, "e5m2", "e4m3", sum});
    }
    for (const char* a : {"row", "col"}) {
      for (const char* b : {"row", "col"})
        forms.push_back({"mma", 8, 8, 4, sum, "f16", "f16", sum, "", a, b});
    }
  }
  forms.push_back({"mma", 8, 8, 4, "f32", "f16", "f16", "f16"});
  forms.push_back({"mma", 16, 8, 32, "f32", "e5m2", "e5m2", "f32"});
  for (const int k : {8, 16}) forms.push_back({"mma", 16, 8, k, "f32", "bf16", "bf16", "f32"});
  for (const int k : {4, 8}) forms.push_back({"mma", 16, 8, k, "f32", "tf32", "tf32", "f32"});
  for (const auto& [m, k] : {std::pair(8, 16), {16, 16}, {16, 32}}) {
    forms.push_back({"mma", m, 8, k, "s32", "s8", "s8", "s32"});
    forms.push_back({"mma", m, 8, k, "s32", "u8", "s8", "s32", ".satfinite"});
  }
  for (const auto& [m, k] : {std::pair(8, 4), {16, 4}, {16, 8}, {16, 16}})
    forms.push_back({"mma", m, 8, k, "f64", "f64", "f64", "f64"});
  forms.push_back({"mma", 8, 8, 4, "f64", "f64", "f64", "f64", ".rz"});
}

void add_narrow_forms(std::vector<TensorForm>& forms) {
  for (const auto& [m, k] : {std::pair(8, 32), {16, 32}, {16, 64}}) {
    forms.push_back({"mma", m, 8, k, "s32", "s4", "s4", "s32"});
    forms.push_back({"mma", m, 8, k, "s32", "u4", "s4", "s32", ".satfinite"});
    for (const char* operation : {".and", ".xor"})
      forms.push_back({"mma", m, 8, 4 * k, "s32", "b1", "b1", "s32", operation});
  }
  int selector = 0;
  const auto add_scaled = [&](int k, const char* a, const char* b, const char* kind, int blocks,
                              const char* scale) {
    forms.push_back({"mma", 16, 8, k, "f32", a, b, "f32",
                     base::format(".kind::{}.block_scale.scale_vec::{}X", kind, blocks), "row",
                     "col", selector++ % 4, 1, blocks, scale});
  };
  for (const auto& [a, b] :
       {std::pair("e2m1", "e2m1"), {"e3m2", "e2m3"}, {"e4m3", "e2m1"}, {"e2m3", "e5m2"}}) {
    const char* const sum = selector == 1 ? "f16" : "f32";
    forms.push_back({"mma", 16, 8, 32, sum, a, b, sum, ".kind::f8f6f4"});
    add_scaled(32, a, b, "mxf8f6f4", 1, "ue8m0");
  }
  forms.push_back(
      {"mma.sp::ordered_metadata", 16, 8, 64, "f32", "e2m1", "e3m2", "f32", ".kind::f8f6f4"});
  add_scaled(64, "e2m1", "e2m1", "mxf4", 2, "ue8m0");
  add_scaled(64, "e2m1", "e2m1", "mxf4nvf4", 2, "ue8m0");
  add_scaled(64, "e2m1", "e2m1", "mxf4nvf4", 4, "ue4m3");
  add_scaled(64, "e2m1", "e2m1", "mxf4nvf4", 4, "ue4m3");
}

void add_sparse_forms(std::vector<TensorForm>& forms) {
  const auto add = [&](int k, const char* sum, const char* a, const char* b, int selector) {
    forms.push_back({selector % 2 == 0 ? "mma.sp" : "mma.sp::ordered_metadata", 16, 8, k, sum, a, b,
                     sum, *a == 'u' ? ".satfinite" : "", "row", "col", selector});
  };
  for (const int selector : {0, 1}) {
    add(16, selector == 0 ? "f32" : "f16", "f16", "f16", 3 * selector);
    add(32, selector == 0 ? "f16" : "f32", "f16", "f16", selector);
    add(selector == 0 ? 16 : 32, "f32", "bf16", "bf16", 2 - selector);
    add(8, "f32", "tf32", "tf32", 2 + selector);
    add(16, "f32", "tf32", "tf32", selector);
    add(32, "s32", selector == 0 ? "s8" : "u8", "s8", selector);
    add(64, "s32", selector == 0 ? "s8" : "u8", "u8", 0);
    add(64, "f32", selector == 0 ? "e4m3" : "e5m2", "e4m3", 0);
  }
}

void add_wmma_forms(std::vector<TensorForm>& forms) {
  for (const auto& [m, n] : {std::pair(16, 16), {32, 8}, {8, 32}}) {
    forms.push_back({"wmma", m, n, 16, "f16", "f16", "f16", "f16", "", "row", "row"});
    forms.push_back({"wmma", m, n, 16, "f32", "f16", "f16", "f32", "", "row", "col"});
    forms.push_back({"wmma", m, n, 16, "f32", "f16", "f16", "f16", "", "col", "row"});
    forms.push_back({"wmma", m, n, 16, "f16", "f16", "f16", "f32", "", "col", "col"});
    forms.push_back({"wmma", m, n, 16, "f32", "bf16", "bf16", "f32"});
    forms.push_back({"wmma", m, n, 16, "s32", "s8", "s8", "s32"});
    forms.push_back({"wmma", m, n, 16, "s32", "u8", "u8", "s32", ".satfinite", "col", "row"});
  }
  forms.push_back({"wmma", 16, 16, 8, "f32", "tf32", "tf32", "f32"});
  forms.push_back({"wmma", 8, 8, 4, "f64", "f64", "f64", "f64", ".rp"});
}

class TensorKernel {
 public:
  explicit TensorKernel(const TensorForm& form) : form_(form) {}

  std::string body() {
    const std::string a = load("a", form_.a_type, form_.a_elements(), 0);
    std::string products;
    std::string stores;
    for (size_t at = 0; at < 2 * kMatrixBytes; at += kMatrixBytes) {
      const std::string b = load("b", form_.b_type, form_.b_elements(), kOffsetOfB + at);
      const std::string c = load("c", form_.c_type, form_.c_elements(), kOffsetOfC + at);
      const std::vector<std::string> d = declare("d", form_.d_type, form_.c_elements());
      products += base::format("{} {{{}}}, {}, {}, {}{};\n", form_.mnemonic(), base::join(d, ", "),
                               a, b, c, last_operands());
      stores += access("d", form_.d_type, d, at);
    }
    for (int time = 0; time < form_.repeats; ++time) text_ += products + stores;
    return text_;
  }

 private:
  std::string last_operands() const {
    if (form_.is_sparse()) return base::format(", metadata, {}", form_.selector);
    if (form_.blocks == 0) return "";
    return base::format(", metadata, {{{0}, {1}}}, scales, {{{0}, {2}}}", form_.scale_byte(),
                        form_.selector % 2, form_.selector);
  }

  static const char* register_type(const std::string& type) {
    return type == "f64" ? "f64" : type == "f32" ? "f32" : "b32";
  }

  std::vector<std::string> declare(const std::string& matrix, const std::string& type,
                                   int elements) {
    const bool has_copies = form_.opcode == "wmma" && type == "f16" && matrix < "c";
    std::vector<std::string> names(has_copies ? 8
                                              : elements * std::min(form_.bits_of(type), 32) / 32);
    for (std::string& name : names) name = base::format("x{}", registers_++);
    text_ += base::format(".reg .{} {};\n", register_type(type), base::join(names, ", "));
    return names;
  }

  std::string access(const std::string& matrix, const std::string& type,
                     const std::vector<std::string>& names, size_t offset) const {
    const bool stores = matrix == "d";
    const std::string address = base::format("{}+{}", stores ? "to" : "from", offset);
    if (form_.opcode == "wmma") {
      const std::string list = '{' + base::join(names, ", ") + '}';
      const std::string order = matrix == "a"   ? form_.a_order
                                : matrix == "b" ? form_.b_order
                                                : "row";
      return base::format("wmma.{}.{}.sync.aligned.{}.m{}n{}k{}.global.{} {};\n",
                          stores ? "store" : "load", matrix, order, form_.m, form_.n, form_.k, type,
                          stores ? '[' + address + "], " + list : list + ", [" + address + ']');
    }
    const size_t width = std::max(form_.bits_of(type) / 8, 4);
    std::string text = base::format("mad.wide.u32 at, lane, {}, {};\n", width * names.size(),
                                    stores ? "to" : "from");
    for (size_t at = 0; at < names.size(); ++at) {
      const std::string place = base::format("[at+{}]", offset + at * width);
      text += base::format("{}.global.{} {}, {};\n", stores ? "st" : "ld", register_type(type),
                           stores ? place : names[at], stores ? names[at] : place);
    }
    return text;
  }

  std::string load(const std::string& matrix, const std::string& type, int elements,
                   size_t offset) {
    const std::vector<std::string> names = declare(matrix, type, elements);
    text_ += access(matrix, type, names, offset);
    return '{' + base::join(names, ", ") + '}';
  }

  const TensorForm& form_;
  std::string text_;
  int registers_ = 0;
};

constexpr std::string_view kTensorKernelStart =
    R"((.param .u64 in, .param .u64 out, .param .u64 memory) {
.reg .b64 from, to, at; .reg .b32 lane, block, metadata, scales;
mov.u32 lane, %laneid; mov.u32 block, %ctaid.x;
ld.param.u64 from, [in]; mad.wide.u32 from, block, 8192, from;
ld.param.u64 to, [out]; mad.wide.u32 to, block, 8192, to;
ld.param.u64 at, [memory]; mad.wide.u32 at, block, 8192, at; mad.wide.u32 at, lane, 4, at;
ld.global.b32 metadata, [at]; ld.global.b32 scales, [at+128];
)";

}  // namespace

int TensorForm::bits_of(const std::string& type) const {
  if (type.starts_with('e')) return options.starts_with(".kind::mxf4") ? 4 : 8;
  return std::stoi(type.substr(type.find_first_of("123468")));
}

std::string TensorForm::mnemonic() const {
  const std::string types = opcode == "wmma" && a_type == "f16"
                                ? base::format("{}.{}", d_type, c_type)
                                : base::format("{}.{}.{}.{}", d_type, a_type, b_type, c_type);
  const bool counts_bits = a_type == "b1";
  const std::string end = counts_bits ? options + ".popc" : blocks != 0 ? '.' + scale_type : "";
  return base::format("{}.sync.aligned.m{}n{}k{}.{}.{}{}.{}{}",
                      opcode == "wmma" ? "wmma.mma" : opcode, m, n, k, a_order, b_order,
                      counts_bits ? "" : options, types, end);
}

const std::vector<TensorForm>& tensor_forms() {
  static const std::vector<TensorForm> kForms = [] {
    std::vector<TensorForm> forms;
    for (const auto add : {add_dense_forms, add_narrow_forms, add_sparse_forms, add_wmma_forms})
      add(forms);
    return forms;
  }();
  return kForms;
}

std::string module_of(const std::vector<TensorForm>& forms, const std::string& target) {
  std::string text = base::format(".version 8.7\n.target {}\n.address_size 64\n", target);
  for (size_t at = 0; at < forms.size(); ++at) {
    text += base::format(".visible .entry form{}{}{}ret;\n}}\n", at, kTensorKernelStart,
                         TensorKernel(forms[at]).body());
  }
  return text;
}

}  // namespace anysm::test
