// Facts about the standard headers, as a table of numbers that nvcc and anysm must agree on.
// clang-format off
#include <array>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <type_traits>
#include <utility>

template <class T>
constexpr long long kKind = sizeof(T) * 1000 + std::is_floating_point_v<T> * 100 +
                            std::is_signed_v<T> * 10 + std::is_same_v<T, bool>;
#define KIND(...) kKind<std::decay_t<decltype(__VA_ARGS__)>>
#define UNARY(f) KIND(std::f(1.0f)), KIND(std::f(1.0)), KIND(std::f(1)), KIND(std::f(1ULL))
#define BINARY(f) KIND(std::f(1.0f, 1.0f)), KIND(std::f(1.0f, 1)), KIND(std::f(1, 1.0f)), \
  KIND(std::f(1.0, 1.0f)), KIND(std::f(1.0, 1)), KIND(std::f(1, 1)), KIND(std::f(1.0f, 1L))
#define OF(T, x) static_cast<long long>(std::numeric_limits<T>::x)
#define LIMITS(T) kKind<T>, OF(T, digits), OF(T, digits10), OF(T, max_digits10), OF(T, radix), \
  OF(T, is_signed), OF(T, is_exact), OF(T, is_modulo), OF(T, is_iec559), OF(T, has_infinity), \
  OF(T, min_exponent), OF(T, max_exponent), OF(T, min_exponent10), OF(T, max_exponent10), \
  OF(T, round_style), OF(T, is_bounded)
#define INTEGER(T) LIMITS(T), OF(T, min()), OF(T, max())
#define REALS(T) std::numeric_limits<T>::min(), std::numeric_limits<T>::max(), \
  std::numeric_limits<T>::lowest(), std::numeric_limits<T>::epsilon(), \
  std::numeric_limits<T>::denorm_min(), std::numeric_limits<T>::infinity()

constexpr int backwards() {
  std::array<int, 3> digits{1, 2, 3};
  int number = 0;
  for (auto at = digits.rbegin(); at != digits.rend(); ++at) number = 10 * number + *at;
  return number + 1000 * (digits.crend() - digits.crbegin()) + 10000 * digits.rbegin()[2];
}

__device__ long long fact_integers[] = {
    UNARY(sqrt), UNARY(exp), UNARY(floor), UNARY(fabs), UNARY(lround), UNARY(llrint), UNARY(ilogb),
    UNARY(isnan), UNARY(isinf), UNARY(isfinite), UNARY(signbit), UNARY(isnormal), UNARY(fpclassify),
    BINARY(pow), BINARY(atan2), BINARY(fmod), BINARY(fmax), BINARY(copysign), BINARY(hypot),
    KIND(std::abs(1)), KIND(std::abs(1.0f)), KIND(std::abs(1LL)), KIND(std::abs(short(1))),
    KIND(std::fma(1.0f, 1.0f, 1)), KIND(std::ldexp(1.0f, 1)), KIND(std::ldexp(1, 1)),
    KIND(INFINITY), KIND(NAN), KIND(HUGE_VAL), KIND(M_PI), KIND(FLT_EPSILON), KIND(UINT32_MAX),
    INTEGER(bool), INTEGER(char), INTEGER(int8_t), INTEGER(uint8_t), INTEGER(int16_t),
    INTEGER(uint16_t), INTEGER(int32_t), INTEGER(uint32_t), INTEGER(int64_t), INTEGER(uint64_t),
    INTEGER(long), INTEGER(size_t), INTEGER(ptrdiff_t), INTEGER(intptr_t), INTEGER(char16_t),
    LIMITS(float), LIMITS(double), kKind<uint>, kKind<ushort>, kKind<ulong>,
    CHAR_BIT, CHAR_MIN, SHRT_MIN, INT_MAX, UINT_MAX, LONG_MIN, LLONG_MAX, INT64_MIN, UINT16_MAX,
    FLT_DIG, DBL_MANT_DIG, FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL, EXIT_FAILURE,
    alignof(std::max_align_t), sizeof(std::array<short, 3>), sizeof(std::pair<char, double>),
    kKind<std::common_type_t<short, unsigned char>>, kKind<std::make_unsigned_t<long>>, backwards(),
};
__device__ double fact_reals[] = {
    REALS(float), REALS(double), FLT_MAX, FLT_MIN, DBL_EPSILON, M_PI, M_E, M_SQRT2, M_LN2, M_2_SQRTPI,
};
