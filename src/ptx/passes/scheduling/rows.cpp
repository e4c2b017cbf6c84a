// Much code takes `threadIdx.y` or `index / 32` for the number of a warp, and is safe only if it
// is. PTX seldom tells the shape of the block, so such code is accepted with a check of the shape
// at its start.
#include <algorithm>

#include "base/strings.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {
namespace {

// How many times `threadIdx.y` or `.z` is in the value, as far as a few steps of arithmetic show.
uint64_t row_factor(const Flow& flow, const Values& values, int depth) {
  if (values.size() != 1) return 0;
  const Value& value = flow.values()[flow.origin(values[0])];
  if (value.is_row()) return 1;
  if (depth == 0 || value.writers.size() != 1) return 0;
  const Step& step = flow.steps()[value.writers[0]];
  if (!step.is("add sub mul mad shl cvt") || step.operands.size() < 2) return 0;
  const auto factor = [&](size_t at) {
    return at < step.operands.size() ? row_factor(flow, step.operands[at], depth - 1) : 0;
  };
  if (step.is("add sub cvt")) return std::max(factor(1), factor(2));
  const uint64_t number = step.operands.size() > 2 ? flow.constant(step, 2).value_or(1) : 1;
  const uint64_t scale = step.is("shl") ? uint64_t{1} << number % 32 : number;
  return std::min<uint64_t>(std::max({factor(1) * scale, factor(2), factor(3)}), UINT32_MAX);
}

}  // namespace

// It knows of no rows, has matrices, which whole warps hold, or gives each row 32 or more of
// something.
bool expects_whole_rows(const Flow& flow) {
  constexpr int kDeepest = 3;
  return std::ranges::none_of(flow.values(), &Value::is_row) ||
         std::ranges::any_of(flow.steps(), [&](const Step& step) {
           return is_matrix_step(step) || row_factor(flow, step.writes, kDeepest) >= kWarpSize;
         });
}

Edit check_of(BlockShape shape) {
  return {Edit::body_start, 0,
          base::format(
              "{{ .reg .b32 %rows, %rest; .reg .pred %is_ragged; "
              "mov.u32 %rows, %ntid.y; mov.u32 %rest, %ntid.z; mad.lo.u32 %rows, %rows, %rest, {}; "
              "mov.u32 %rest, %ntid.x; and.b32 %rest, %rest, 31; mul.lo.u32 %rest, %rest, %rows; "
              "setp.ne.u32 %is_ragged, %rest, 0; @%is_ragged brkpt; }} ",
              shape == BlockShape::whole_rows ? -1 : 0)};
}

}  // namespace anysm::ptx
