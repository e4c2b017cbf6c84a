// Loads and stores of wmma, which must put each element where the hardware does.
#include <tuple>

#include "base/strings.hpp"
#include "lowering/forms/forms.hpp"

namespace anysm::test {
namespace {

// A warp's 1 KB of the tile is its matrix. The fragment is folded into the results.
Form fragment_form(const std::string& access, const std::string& type, int count,
                   const std::string& address) {
  const bool is_wide = type == "f64";
  std::vector<std::string> names;
  std::string before = base::format("{{ .reg .{} x0, x1, x2, x3, x4, x5, x6, x7;",
                                    type[0] == 'f' && type != "f16" ? type : "b32");
  std::string after;
  for (int at = 0; at < count; ++at) {
    names.push_back(base::format("x{}", at));
    before += is_wide ? base::format("add.s64 dc, dc, da; mov.b64 x{}, dc;", at)
                      : base::format("add.s32 c, c, a; mov.b32 x{}, c;", at);
    after += is_wide ? base::format("mov.b64 dc, x{}; mad.lo.s64 dd, dd, 77, dc;", at)
                     : base::format("mov.b32 c, x{}; mad.lo.s32 d, d, 77, c;", at);
  }
  const std::string list = '{' + base::join(names, ", ") + '}';
  const size_t stride = std::min(address.find(','), address.size());
  const std::string operands =
      access.starts_with("load") ? list + ", " + address
                                 : address.substr(0, stride) + ", " + list + address.substr(stride);
  return {
      Inputs::integers,
      base::format(
          "{} and.b32 scratch, thread, 31; mad.lo.s32 sa, scratch, -32, sa;"
          "mad.wide.s32 sg, scratch, -32, sg; wmma.{}.{} {}; {} mad.lo.s32 sa, scratch, 32, sa; }}",
          before, access, type, operands, after)};
}

}  // namespace

std::vector<Form> fragment_forms() {
  std::vector<Form> forms;
  const auto add = [&](const char* matrix, const char* shape, const std::string& type, int count) {
    const std::string form = base::format("sync.aligned.<row|col>.{}.shared", shape);
    forms.push_back(fragment_form(base::format("load.{}.{}", matrix, form), type, count, "[sa]"));
    if (*matrix == 'c') forms.push_back(fragment_form("store.d." + form, type, count, "[sa]"));
  };
  for (const auto& [shape, a, b] :
       {std::tuple("m16n16k16", 4, 4), {"m32n8k16", 8, 2}, {"m8n32k16", 2, 8}}) {
    for (const auto& [matrix, words] : {std::pair("a", a), {"b", b}}) {
      add(matrix, shape, "f16", 8);
      add(matrix, shape, "bf16", words);
      if (words != 2) add(matrix, shape, "s8", words / 2);  // a stride of 8 bytes is too short
    }
    add("c", shape, "f16", 4);
    add("c", shape, "f32", 8);
    add("c", shape, "s32", 8);
  }
  for (const char* matrix : {"a", "b", "c"}) {
    add(matrix, "m16n16k8", *matrix == 'c' ? "f32" : "tf32", *matrix == 'c' ? 8 : 4);
    add(matrix, "m8n8k4", "f64", *matrix == 'c' ? 2 : 1);
  }
  forms.push_back(fragment_form("load.a.sync.aligned.<row|col>.m8n32k16", "u8", 1, "[sg], 32"));
  forms.push_back(fragment_form("load.b.sync.aligned.<row|col>.m32n8k16", "s8", 1, "[sg+32], 48"));
  forms.push_back(fragment_form("store.d.sync.aligned.<row|col>.m16n16k16", "f16", 4, "[sg], 24"));
  return forms;
}

}  // namespace anysm::test
