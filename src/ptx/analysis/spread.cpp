#include "ptx/analysis/spread.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace anysm::ptx {
namespace {

constexpr uint32_t kLanes = 32;
constexpr int kLaneBits = 5;

Spread known_to(Spread spread, int bits) {
  spread.known_bits = std::min(bits, 32);
  if (bits < 32) spread.low &= (1U << bits) - 1;
  return spread;
}

Spread without_base(Spread spread) {
  if (spread.base == 0) return spread;
  spread.base = 0;
  spread.is_pointer = false;
  return known_to(spread, 0);
}

Spread without_stride(Spread spread) {
  spread.is_rest_uniform = spread.is_uniform();
  const int bits = std::min(spread.known_bits, std::countr_zero(std::exchange(spread.stride, 0)));
  return known_to(spread, bits);
}

int low_zeros(const Spread& spread) {
  const Spread plain = without_stride(without_base(spread));
  return std::min(plain.known_bits, std::countr_zero(plain.low));
}

Spread multiple_of(int zeros, bool is_uniform) {
  return known_to({.is_rest_uniform = is_uniform}, zeros);
}

Spread sum_of(Spread a, Spread b) {
  if (a.base != 0 && b.base != 0) {
    const bool keeps_a = a.is_pointer && !b.is_pointer;
    if (!b.is_pointer || a.is_pointer) b = without_base(b);
    if (!keeps_a) a = without_base(a);
  }
  return known_to({a.base | b.base, a.is_pointer || b.is_pointer, a.stride + b.stride,
                   a.is_rest_uniform && b.is_rest_uniform, a.low + b.low},
                  std::min(a.known_bits, b.known_bits));
}

Spread product_of(const Spread& a, const Spread& b) {
  if (!b.as_number() && a.as_number()) return product_of(b, a);
  const std::optional<uint32_t> factor = b.as_number();
  if (!factor) return multiple_of(low_zeros(a) + low_zeros(b), a.is_uniform() && b.is_uniform());
  Spread product = without_base(a);
  product.stride *= *factor;
  product.low *= *factor;
  return known_to(product, product.known_bits + std::countr_zero(*factor));
}

// The lane's number plus a multiple of 32.
bool is_thread_index(const Spread& spread) {
  return spread.stride == 1 && spread.is_rest_uniform && spread.base == 0 &&
         spread.known_bits >= kLaneBits && spread.low % kLanes == 0;
}

Spread masked(const Spread& a, const Spread& b) {
  const std::optional<uint32_t> mask = b.as_number();
  if (mask && is_thread_index(a) && *mask % kLanes == kLanes - 1)
    return {.stride = 1, .known_bits = *mask < kLanes ? 32 : kLaneBits};
  const bool drops_lane = mask && is_thread_index(a) && *mask % kLanes == 0;
  return multiple_of(std::max(low_zeros(a), low_zeros(b)),
                     drops_lane || (a.is_uniform() && b.is_uniform()));
}

// Compilers write a sum as `or` where no bit is in both.
std::optional<Spread> combined(const Spread& a, const Spread& b) {
  const std::optional<uint32_t> bits = b.as_number();
  if (bits && std::bit_width(*bits) <= static_cast<uint32_t>(low_zeros(a))) return sum_of(a, b);
  if (is_thread_index(a) && b.is_uniform() && low_zeros(b) >= kLaneBits) {
    return Spread{.stride = 1, .known_bits = kLaneBits};
  }
  return std::nullopt;
}

// The ways in which code gets from a thread's index to something about its warp.
bool is_about_warp(const Step& step, const Spread& a, const Spread& b) {
  const Instruction& instruction = step.instruction;
  const bool is_below = instruction.has("lt") || instruction.has("ge");
  const bool is_above = instruction.has("gt") || instruction.has("le");
  if (step.is("setp") && is_thread_index(b) && a.is_uniform())
    return (is_above || is_below) && low_zeros(sum_of(a, Spread::number(is_below))) >= kLaneBits;
  if (!is_thread_index(a) || !b.is_uniform()) return false;
  if (step.is("setp"))
    return (is_above || is_below) && low_zeros(sum_of(b, Spread::number(is_above))) >= kLaneBits;
  if (step.is("div")) return low_zeros(b) >= kLaneBits;
  return step.is("shr bfe") && b.as_number() >= uint32_t{kLaneBits};
}

bool is_on_integers(const Instruction& instruction) {
  return std::none_of(instruction.modifiers().begin(), instruction.modifiers().end(),
                      [](std::string_view modifier) {
                        return modifier.starts_with('f') || modifier.starts_with("bf") ||
                               modifier.starts_with('e') || modifier.ends_with("x2") ||
                               modifier == "sat" || modifier == "hi" || modifier == "pred";
                      });
}

}  // namespace

std::optional<uint32_t> Spread::as_number() const {
  return is_uniform() && base == 0 && known_bits == 32 ? std::optional(low) : std::nullopt;
}

Spread Spread::merged(const Spread& other) const {
  Spread a = stride == other.stride ? *this : without_stride(*this);
  Spread b = stride == other.stride ? other : without_stride(other);
  if (a.base != b.base) {
    a = without_base(a);
    b = without_base(b);
  }
  a.is_pointer &= b.is_pointer;
  a.is_rest_uniform &= b.is_rest_uniform;
  return known_to(a, std::min({a.known_bits, b.known_bits, std::countr_zero(a.low - b.low)}));
}

std::optional<Spread> computed_spread(const Step& step, std::span<const Spread> operands) {
  if (operands.size() < 2) return std::nullopt;
  const Spread& a = operands[1];
  if (operands.size() == 2) {
    if (!step.is_copy() || step.operands[0].size() != 1 || !is_on_integers(step.instruction))
      return std::nullopt;
    Spread copy = a;
    copy.is_pointer |= step.is("cvta") && copy.base != 0;
    const bool is_narrowed =
        step.is("cvt") && (step.instruction.has("u8") || step.instruction.has("s8"));
    return is_narrowed ? known_to(copy, std::min(copy.known_bits, 8)) : copy;
  }
  const Spread& b = operands[2];
  const auto others = operands.subspan(3);
  const bool are_others_uniform =
      std::all_of(others.begin(), others.end(), [](const Spread& one) { return one.is_uniform(); });
  // A signed division first adds what the sign gives, and a thread's index is never negative.
  const bool takes_sign = step.instruction.has("s32") && b.as_number() == 31U && is_thread_index(a);
  if (step.is("shr") && (takes_sign || (a.as_number() == 0U && step.instruction.has("u32"))))
    return Spread::number(0);
  if (are_others_uniform && is_about_warp(step, a, b)) return Spread::uniform();
  if (!is_on_integers(step.instruction)) return std::nullopt;
  if (step.is("add")) return sum_of(a, b);
  if (step.is("sub")) return sum_of(a, product_of(b, Spread::number(UINT32_MAX)));
  if (step.is("mul")) return product_of(a, b);
  if (step.is("mad") && !others.empty()) return sum_of(product_of(a, b), others[0]);
  if (step.is("shl") && b.as_number().value_or(32) < 32)
    return product_of(a, Spread::number(1U << b.low));
  if (step.is("and")) return a.as_number() ? masked(b, a) : masked(a, b);
  if (step.is("or")) return a.is_uniform() && !b.as_number() ? combined(b, a) : combined(a, b);
  if (!step.is("selp")) return std::nullopt;
  Spread either = a.merged(b);
  either.is_rest_uniform &= are_others_uniform;
  return either;
}

bool are_different_fields(const Spread& a, const Spread& b) {
  const int bits = std::min(without_stride(a).known_bits, without_stride(b).known_bits);
  return a.base == b.base && std::countr_zero(a.low - b.low) < bits;
}

bool stay_in_own_lanes(const Spread& a, const Spread& b) {
  if (a.base == 0 || a.base != b.base || a.stride != b.stride || !std::has_single_bit(a.stride))
    return false;
  const int row_bits = std::countr_zero(a.stride) + kLaneBits;
  return std::min(a.known_bits, b.known_bits) >= row_bits &&
         a.low / a.stride % kLanes == b.low / b.stride % kLanes;
}

}  // namespace anysm::ptx
