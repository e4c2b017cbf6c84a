#include "base/strings.hpp"
#include "lowering/forms/forms.hpp"

namespace anysm::test {
namespace {

// The angle is reduced in doubles, by rounding down and not to the nearest. Both results
// are moved away from zero, near which an approximation may have either sign.
Form in_cycles(const char* function) {
  return {Inputs::f32,
          base::format("{}.approx.2pi.ftz.f32 d, a; add.rn.f32 d, d, 2.0;", function),
          {.absolute_error = 4e-6},
          base::format("cvt.ftz.f64.f32 da, a; cvt.rmi.f64.f64 db, da; sub.f64 da, da, db;"
                       "mul.f64 da, da, 6.283185307179586; cvt.rn.f32.f64 d, da;"
                       "{}.approx.ftz.f32 d, d; add.rn.f32 d, d, 2.0;",
                       function)};
}

}  // namespace

std::vector<Form> newest_forms() {
  return {
      {Inputs::integers,
       "{ .local .b32 own; st.volatile.local.b32 [own], a; ld.volatile.local.b32 d, [own]; }",
       {},
       "mov.b32 d, a;"},
      in_cycles("sin"),
      in_cycles("cos"),
  };
}

}  // namespace anysm::test
