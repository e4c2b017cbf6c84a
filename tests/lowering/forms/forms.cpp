#include "lowering/forms/forms.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace anysm::test {
namespace {

constexpr std::string_view kModuleStart = R"(
.address_size 64
.global .align 4 .b16 counter[2];
.shared .align 32 .b8 tile[8192];
)";

constexpr std::string_view kKernelStart = R"((.param .u64 in, .param .u64 out, .param .u64 memory) {
  .reg .b64 da, db, dc, dd, ia, ga, sg, ghot, at, offset, word<4>;
  .reg .b32 a, b, c, d, e, f, g, t, thread, mask, sa, shot, scratch;
  .reg .b16 ha, hb, hc, hd, he;
  .reg .pred p, p2, q;
  mov.u32 thread, %tid.x; mov.u32 t, %ctaid.x; mad.lo.u32 t, t, 256, thread;
  mul.wide.u32 offset, t, 32;
  ld.param.u64 ia, [in]; add.u64 ia, ia, offset;
  ld.param.u64 ghot, [memory]; add.u64 ga, ghot, offset;
  shr.u64 at, offset, 2; and.b64 at, at, 0x7e0; add.u64 ghot, ghot, at;
  ld.global.v2.b64 {da, db}, [ia]; ld.global.b64 dc, [ia+16];
  ld.global.v2.b32 {mask, scratch}, [ia+24]; setp.ne.b32 q, scratch, 0;
  cvt.u32.u64 a, da; cvt.u32.u64 b, db; cvt.u32.u64 c, dc;
  cvt.u16.u32 ha, a; cvt.u16.u32 hb, b; cvt.u16.u32 hc, c;
  mov.b32 d, 1; mov.b32 e, 2; mov.b32 f, 3; mov.b32 g, 4; mov.b16 hd, 5; mov.b16 he, 6;
  mov.b64 dd, 7; mov.pred p, 0; mov.pred p2, 1;
)";

constexpr std::string_view kFillTile = R"(
  mov.u32 shot, tile; mad.lo.u32 sa, thread, 32, shot;
  and.b32 scratch, thread, 6; mad.lo.u32 shot, scratch, 16, shot;
  cvt.u64.u32 sg, sa; cvta.shared.u64 sg, sg;
  ld.global.v2.b64 {word0, word1}, [ga]; ld.global.v2.b64 {word2, word3}, [ga+16];
  st.shared.v2.b64 [sa], {word0, word1}; st.shared.v2.b64 [sa+16], {word2, word3};
  bar.sync 0;
)";

constexpr std::string_view kSaveTile = R"(
  bar.sync 0;
  ld.shared.v2.b64 {word0, word1}, [sa]; ld.shared.v2.b64 {word2, word3}, [sa+16];
  st.global.v2.b64 [ga], {word0, word1}; st.global.v2.b64 [ga+16], {word2, word3};
)";

constexpr std::string_view kKernelEnd = R"(
  ld.param.u64 at, [out]; add.u64 at, at, offset;
  st.global.v4.b32 [at], {d, e, f, g};
  mov.b32 d, {hd, he}; selp.b32 e, 1, 0, p; selp.b32 f, 2, 0, p2; or.b32 e, e, f;
  mov.b64 word0, {d, e}; st.global.v2.b64 [at+16], {word0, dd};
  ret;
}
)";

void add_alternatives(const Form& pattern, std::vector<Form>& forms) {
  const std::string& body = pattern.body;
  const size_t open = body.find('<');
  if (open == std::string::npos) {
    forms.push_back(pattern);
    return;
  }
  const size_t close = body.find('>', open);
  for (size_t begin = open + 1; begin <= close;) {
    const size_t end = std::min(body.find('|', begin), close);
    Form form = pattern;
    form.body = body.substr(0, open) + body.substr(begin, end - begin) + body.substr(close + 1);
    add_alternatives(form, forms);
    begin = end + 1;
  }
}

bool uses_tile(const Form& form) {
  const auto words = base::split(form.body, " ,;[]+");
  return std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return word == "sa" || word == "sg" || word == "shot" || word == "tile";
  });
}

std::string form_kernels(const std::vector<Form>& forms) {
  std::string text(kModuleStart);
  for (size_t i = 0; i < forms.size(); ++i) {
    const bool has_tile = uses_tile(forms[i]);
    text +=
        base::format(".visible .entry form{}{}{}{}{}{}", i, kKernelStart, has_tile ? kFillTile : "",
                     forms[i].body, has_tile ? kSaveTile : "", kKernelEnd);
  }
  return text;
}

}  // namespace

const std::vector<Form>& all_forms() {
  static const std::vector<Form> kForms = [] {
    std::vector<Form> forms;
    for (const auto part :
         {warp_forms, fragment_forms, memory_forms, barrier_forms, atomic_forms, integer_forms,
          float_forms, conversion_forms, blackwell_forms, newest_forms}) {
      for (const Form& pattern : part()) add_alternatives(pattern, forms);
    }
    return forms;
  }();
  return kForms;
}

std::string module_of(const std::vector<Form>& forms) {
  return ".version 8.8\n.target sm_100a" + form_kernels(forms);
}

std::string native_module_of(Form form) {
  if (!form.stand_in.empty()) form.body = form.stand_in;
  return ".version 8.6\n.target sm_90" + form_kernels({form});
}

}  // namespace anysm::test
